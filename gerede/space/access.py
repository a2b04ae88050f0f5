"""Who may write what."""

from collections.abc import Sequence

from gerede.errors import Forbidden
from gerede.records.kinds import KIND_NAMES, Record, Resolution, Retraction, Revocation
from gerede.records.requests import no_such_target, recheck, refusal
from gerede.records.roles import DEFAULT_SPACE, About, Caller, Role
from gerede.views.scoring import score
from gerede.views.views import Views
from gerede.work import Work

_OF_CLUSTER = "in the default space, this takes an admin of the cluster"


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
        elif caller.space == DEFAULT_SPACE:
            _spare_cluster(index, record)
            by_history = by_history or type(record) is Retraction
        if unsigned and record.may_be_about is About.OTHERS:
            recheck(index, record)
    return by_history


def authorise_by_history(caller: Caller, records: Sequence[Record], views: Views) -> Work[None]:
    for index, record in enumerate(records):
        if isinstance(record, Retraction):
            bodies = views.index.register.with_id(record.target)
            if not bodies:
                raise no_such_target(index)
            target = bodies[0].record
            if caller.role is Role.ADMIN:
                if isinstance(target, Revocation) and not target.in_space:
                    raise refusal(index, "target", _OF_CLUSTER, Forbidden)
            elif target.source != caller.name or target.role > caller.role:
                raise refusal(index, "target", "only an admin may retract this record", Forbidden)
        elif isinstance(record, Resolution) and (
            yield from is_party(caller, record.subjects()[0], views)
        ):
            raise refusal(index, "truth", "a judge may not rule on its own score", Forbidden)
        yield


def is_party(caller: Caller, subject: str, views: Views) -> Work[bool]:
    """The first resolver is never scored. A later one could turn its own loss into a win."""
    if caller.role is Role.ADMIN:
        return False
    scored = yield from score(views.index, views.folds, subject)
    return any(caller.name in it.scores for it in scored)


def _spare_cluster(index: int, record: Record) -> None:
    """The default space holds the revocations of the cluster's tokens, beyond its own admin."""
    if record.id:
        raise refusal(index, "id", _OF_CLUSTER, Forbidden)
    if isinstance(record, Revocation):
        record.in_space = True


def _check(caller: Caller, index: int, record: Record) -> None:
    role, about = record.role, record.may_be_about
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
