"""A panel's findings as flat rows, for a file, a terminal and a page alike."""

from typing import Any, NamedTuple

import msgspec

from gerede.panel import SLOT, Findings, Member, Trial
from gerede.replies import CaseAnswer


class Results(NamedTuple):
    answers: list[dict[str, Any]]
    # The best first.
    sources: list[dict[str, Any]]
    trial: Trial | None

    @classmethod
    def of(cls, findings: Findings) -> "Results":
        sources = sorted(map(_source, findings.members), key=_rank)
        return cls(list(map(_answer, findings.cases)), sources, findings.trial)

    @property
    def open(self) -> list[dict[str, Any]]:
        """The answers without a truth, the least sure first."""
        answers = [it for it in self.answers if it["truth"] is None and it["answer"] is not None]
        return sorted(answers, key=lambda it: it.get("probability") or it["low"] - it["high"])

    @property
    def are_numbers(self) -> bool:
        return "low" in self.answers[0]

    def summary(self) -> list[str]:
        known = sum(it["truth"] is not None for it in self.answers)
        said = sum(it["answers"] for it in self.sources)
        lines = [
            f"{_many(said, 'answer')} from {_many(len(self.sources), 'source')} to"
            f" {_many(len(self.answers), 'item')}, {known:,} with a known truth."
        ]
        if trial := self.trial:
            best = trial.best_source
            lines.append(
                f"On held-out truths, the fused answer is right {trial.accuracy:.1%} of the time."
                f" A majority vote gets {trial.majority_vote:.1%}, and the best source"
                f" ({best.source}) {best.accuracy:.1%}."
            )
        if any(it.get("calibrated") is False for it in self.answers):
            lines.append("With so few truths, an interval from low to high may be only a guess.")
        bases = {it.get("basis") for it in self.answers}
        return lines + [caveat for basis, caveat in _CAVEATS.items() if basis in bases]


_CAVEATS = {
    "agreement": "Without truths it goes by agreement, and cannot know when most sources are wrong"
    " together.",
    "weights": "That is too little to learn from, so the answers go by the sources' weights.",
}


def _many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _plain(value: Any) -> Any:
    """A reply holds users' values undecoded."""
    return msgspec.json.decode(msgspec.json.encode(value))


def _answer(case: CaseAnswer) -> dict[str, Any]:
    slot = _plain(case.slots[SLOT]) or {}
    answer = {"item": case.case, "answer": slot.get("value")}
    if "candidates" not in slot:
        return answer | {it: slot.get(it) for it in ("low", "high", "calibrated", "truth")}
    answer |= {it: slot[it] for it in ("probability", "basis", "contested", "truth")}
    return answer | {"favourite": slot["candidates"][0]["value"]}


def _source(member: Member) -> dict[str, Any]:
    learnt = _plain(member.learnt) or {"accuracy": member.score}
    return {
        "source": member.source,
        "answers": member.answers,
        "resolved": member.resolved,
        **{it: learnt.get(it) for it in ("accuracy", "low", "high", "worth")},
        "weight": member.weight,
        "mistakes": learnt.get("mistakes", []),
        "twins": learnt.get("twins", []),
    }


def _rank(source: dict[str, Any]) -> tuple[bool, float, float, str]:
    """By the low end of its accuracy, so that a lucky few answers do not lead."""
    return not source["resolved"], -(source["low"] or 0), -source["weight"], source["source"]
