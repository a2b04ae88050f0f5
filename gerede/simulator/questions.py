"""The paths of the API that bear on some records."""

from collections.abc import Iterable
from urllib.parse import quote

from gerede.errors import RequestError, ScenarioError
from gerede.records.kinds import CaseRecord, Entry, Memory, Record
from gerede.records.subjects import CASE, CLAIM, FACT, JOURNAL, PLAYER, names_of
from gerede.records.values import memory_name
from gerede.simulator.process import ROUTER
from gerede.space import ROUTES

# By family: the path of a subject's answer, and what follows that in the path of its history.
_PATHS = {
    CLAIM: ("claims", ""),
    CASE: ("cases", "/rows"),
    FACT: ("facts", ""),
    PLAYER: ("trust", "/derivations"),
    JOURNAL: ("trust", "/coherence"),
}
# An evaluation runs fits, which takes time, and here a question is answered at once.
_READABLE = [
    it
    for it in ROUTES
    if "as_of" in it.query.__struct_fields__
    and not isinstance(it.reply, str)
    and not it.path.endswith("/evaluation")
]


def target(path: str) -> str:
    """What to ask for the fullest answer at a scenario's path."""
    if "?" in path:
        if path == "claims?order=conflict":
            return f"{path}&limit=1000"
        raise ScenarioError("a path takes no query here; write a `?` in a name as %3F")
    try:
        route = ROUTER.call("GET", f"/v1/{path}").route
    except RequestError as error:
        if error.status == 422:
            raise ScenarioError(f"{path!r}: {error}") from None
        route = None
    if route is None or route not in _READABLE:
        known = (it.path.removeprefix("/v1/") for it in _READABLE)
        raise ScenarioError(f"{path!r} is none of status, {', '.join(known)}")
    if "explain" in route.query.__struct_fields__ and not path.startswith("facts/"):
        return f"{path}?explain=true"
    return f"{path}?limit=1000" if "limit" in route.query.__struct_fields__ else path


def topic(record: Record) -> str | None:
    """The path of the answer that a record is chiefly about."""
    if isinstance(record, Memory):
        return _path("claims", memory_name(record.text))
    for subject in record.subjects()[:1]:
        if subject[0] in _PATHS:
            return _path(_PATHS[subject[0]][0], *names_of(subject))
    return None


def survey(records: Iterable[Record]) -> list[str]:
    """Targets that between them show all that these records can have changed."""
    paths = {"claims?order=conflict", "trust", "case-types", "policy", "records", "fits", "review"}
    for record in records:
        paths |= {_path("agents", record.source, it) for it in ("lineage", "inbox")}
        paths.add(_path("trust", record.source, "derivations"))
        if isinstance(record, Entry) and record.run:
            paths.add(_path("agents", record.about, "runs"))
        if isinstance(record, CaseRecord):
            paths.add(_path("cases", record.type, record.case, "history"))
        if path := topic(record):
            paths |= {path, path + _PATHS[record.subjects()[0][0]][1]}
    # Some are asked for twice: only a plain reply is kept.
    return sorted({*map(target, paths), *(it for it in paths if "explain" in target(it))})


def _path(*parts: str) -> str:
    return "/".join([quote(part, safe="") for part in parts])
