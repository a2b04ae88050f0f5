"""What the resolutions of one claim or slot add up to."""

from msgspec import Struct

from gerede.records.ids import milliseconds
from gerede.records.kinds import Resolution
from gerede.records.values import spelling


class Verdict(Struct):
    """The first resolution fixes who is scored, and when. The latest says what is true."""

    first_id: str
    resolver: str
    at_ms: int
    latest_id: str = ""
    truth: str = ""
    also: list[str] = []


def revised(verdict: Verdict | None, resolution: Resolution) -> Verdict:
    assert resolution.at is not None
    first = (resolution.id, resolution.source, milliseconds(resolution.at))
    if verdict is None:
        verdict = Verdict(*first)
    elif resolution.id < verdict.first_id:
        verdict.first_id, verdict.resolver, verdict.at_ms = first
    if resolution.id > verdict.latest_id:
        verdict.latest_id, verdict.truth = resolution.id, spelling(resolution.truth)
        verdict.also = [spelling(value) for value in resolution.also or ()]
    return verdict
