"""Who may write what."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from gerede.errors import Conflict, Forbidden
from gerede.records.kinds import (
    KIND_NAMES,
    Absorption,
    Announcement,
    CaseType,
    Closing,
    Delivery,
    Entry,
    Listener,
    Mute,
    Opinion,
    Outcome,
    PolicyChange,
    Profile,
    Record,
    Resolution,
    Retraction,
    Revocation,
    Row,
)
from gerede.records.requests import recheck, refusal
from gerede.store.scoring import score
from gerede.store.views import Views
from gerede.store.work import Work
from gerede_node.tokens import Caller, Role


class About(Enum):
    """Whom a record may be about, unless an admin writes it."""

    ANYONE = "anyone"
    ITSELF = "itself"
    OTHERS = "others"


class Rule(NamedTuple):
    role: Role
    about: About = About.ANYONE


# Below admin, a caller also writes only as itself, and retracts only what it may write and wrote.
RULES: dict[type[Record], Rule] = {
    Opinion: Rule(Role.AGENT),
    Row: Rule(Role.AGENT),
    Announcement: Rule(Role.AGENT),
    Retraction: Rule(Role.AGENT),
    Entry: Rule(Role.AGENT, About.ITSELF),
    Listener: Rule(Role.AGENT, About.ITSELF),
    Absorption: Rule(Role.AGENT, About.ITSELF),
    Outcome: Rule(Role.JUDGE, About.OTHERS),
    Resolution: Rule(Role.JUDGE, About.OTHERS),
    Profile: Rule(Role.JUDGE, About.OTHERS),
    Closing: Rule(Role.JUDGE),
    CaseType: Rule(Role.ADMIN),
    Mute: Rule(Role.ADMIN),
    Revocation: Rule(Role.ADMIN),
    PolicyChange: Rule(Role.ADMIN),
    Delivery: Rule(Role.ADMIN),
}


def authorise(caller: Caller, records: Sequence[Record]) -> bool:
    """Fills in sources from the token, and refuses what the records alone show to be forbidden.

    True if `authorise_by_history` must look at them too.
    """
    name, by_history = caller.name, False
    if name is None:
        return False
    for index, record in enumerate(records):
        unsigned, record.source = not record.source, record.source or name
        if caller.role < Role.ADMIN:
            _check(caller, index, record)
            by_history = by_history or type(record) in (Retraction, Resolution)
        if unsigned and type(record) is Outcome:
            recheck(index, record)
    return by_history


def authorise_by_history(caller: Caller, records: Sequence[Record], views: Views) -> Work[None]:
    for index, record in enumerate(records):
        if isinstance(record, Retraction):
            bodies = views.index.standing.with_id(record.target)
            if not bodies:
                raise refusal(index, "target", "this node holds no such record", Conflict)
            target = bodies[0].record
            if target.source != caller.name or RULES[type(target)].role > caller.role:
                raise refusal(index, "target", "only an admin may retract this record", Forbidden)
        elif isinstance(record, Resolution):
            # The first resolver is never scored. A later one could turn its own loss into a win.
            scored = yield from score(views.index, views.files, views.lens, record.subjects()[0])
            if any(caller.name in scores for _, scores in scored):
                raise refusal(index, "truth", "a judge may not rule on its own score", Forbidden)
        yield


def _check(caller: Caller, index: int, record: Record) -> None:
    role, about = RULES[type(record)]
    if record.id:
        raise refusal(index, "id", "only an admin may import records", Forbidden)
    if caller.role < role:
        cause = f"writing a {KIND_NAMES[type(record)]} takes the role {role.name.lower()}"
        raise refusal(index, "kind", cause, Forbidden)
    if record.source != caller.name:
        raise refusal(index, "source", f"this token writes only as {caller.name!r}", Forbidden)
    if about is not About.ANYONE:
        for field in ("agent", "opponent"):
            named = getattr(record, field, None)
            if named and (named == caller.name) != (about is About.ITSELF):
                cause = f"this token writes a {KIND_NAMES[type(record)]} only about {about.value}"
                raise refusal(index, field, cause, Forbidden)
