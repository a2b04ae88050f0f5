"""The reads that can be made of a simulated node, by their paths in the API."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

from gerede.errors import NotFound, ScenarioError
from gerede.records.blocks import encode
from gerede.records.kinds import (
    Absorption,
    Announcement,
    CaseRecord,
    Entry,
    Opinion,
    Outcome,
    Record,
    Resolution,
)
from gerede.records.values import normal_name
from gerede.store import answers, lists
from gerede.store.views import Views
from gerede.store.work import Work

_PAGE = lists.Window(1000)
_QUESTIONS: dict[str, Callable[..., Work[Any]]] = {
    "claims": lambda views: lists.claims(views, _PAGE, lists.ClaimFilter()),
    "claims?order=conflict": lambda views: lists.conflicts(views, _PAGE, lists.ClaimFilter()),
    "claims/*": partial(answers.claim, explain=True),
    "trust": lambda views: lists.trust(views, _PAGE, None),
    "trust/*": lambda views, agent: views.trust.answer(agent),
    "trust/*/derivations": partial(lists.derivations, window=_PAGE),
    "trust/*/coherence": partial(lists.coherence, window=_PAGE),
    "case-types": partial(lists.case_types, window=_PAGE),
    "cases/*": partial(lists.cases, window=_PAGE),
    "cases/*/*": answers.case,
    "cases/*/*/rows": partial(lists.rows, window=_PAGE),
    "facts": partial(lists.facts, window=_PAGE),
    "facts/*": answers.fact,
    "agents/*/knows/*": answers.knows,
    "agents/*/lineage": partial(lists.lineage, window=_PAGE),
    "policy": lambda views: views.files.policy(),
    "records": lambda views: lists.records(views, _PAGE, []),
}
_SHAPES = [(shape.split("/"), question) for shape, question in _QUESTIONS.items()]


def ask(views: Views, path: str) -> Work[bytes]:
    try:
        return encode((yield from _question(views, path)))
    except NotFound as error:
        return encode({"error": str(error)})


def topic(record: Record) -> str | None:
    """The path of the answer that a record is chiefly about."""
    match record:
        case Opinion(claim=claim) | Resolution(claim=str(claim)):
            return _path("claims", claim)
        case CaseRecord(type=type, case=case) | Resolution(type=str(type), case=str(case)):
            return _path("cases", type, case)
        case Announcement(fact=fact) | Absorption(fact=fact):
            return _path("facts", fact)
        case Outcome(agent=agent) | Entry(about=agent):
            return _path("trust", agent)
    return None


def survey(records: Iterable[Record]) -> list[str]:
    """Paths that between them show all that these records can have changed."""
    paths = {"claims?order=conflict", "trust", "case-types", "policy", "records"}
    for record in records:
        paths.add(_path("agents", record.source, "lineage"))
        paths.add(_path("trust", record.source, "derivations"))
        if path := topic(record):
            paths.add(path)
            if isinstance(record, CaseRecord):
                paths.add(f"{path}/rows")
            elif isinstance(record, Entry):
                paths.add(f"{path}/coherence")
    return sorted(paths)


def _question(views: Views, path: str) -> Work[Any]:
    if "?" in path and path not in _QUESTIONS:
        raise ScenarioError("a path takes no query here; write a `?` in a name as %3F")
    parts = path.split("/")
    for shape, question in _SHAPES:
        pairs = list(zip(shape, parts, strict=False))
        if len(shape) == len(parts) and all(word in ("*", part) for word, part in pairs):
            return question(views, *(_name(part) for word, part in pairs if word == "*"))
    raise ScenarioError(f"{path!r} is none of status, {', '.join(_QUESTIONS)}")


def _path(*parts: str) -> str:
    return "/".join([quote(part, safe="") for part in parts])


def _name(part: str) -> str:
    try:
        return normal_name(unquote(part, errors="strict"))
    except ValueError as error:
        raise ScenarioError(f"{part!r}: {error}") from None
