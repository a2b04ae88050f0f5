"""What the team makes of the text that a record holds, if that still stands."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from gerede.model.cases import CaseFile
from gerede.model.claims import Claim
from gerede.model.knowledge import Fact
from gerede.model.learned import FALSE, TRUE, side
from gerede.model.slots import misfit
from gerede.questions import answers
from gerede.recall.standing import standing
from gerede.records.kinds import Announcement, Record, Resolution, Row, Statement
from gerede.records.subjects import CASE, CLAIM, case_of, name_of
from gerede.records.values import NULL
from gerede.replies import Dissent, EstimateAnswer, FusedAnswer, LatestAnswer, Passage
from gerede.views.views import Views
from gerede.work import Work

MAX_SOURCES = 20
_MAX_DISSENT = 3


class Found(NamedTuple):
    passage: Passage
    # From 0 to 1, where 0 is either disbelief or no trusted word at all.
    belief: float
    # Records that lead to the same passage have the same.
    identity: tuple[object, ...]


class Reader:
    """For one question: it keeps the answers that several records share."""

    def __init__(self, views: Views) -> None:
        self._views = views
        self._claims: dict[str, Found | None] = {}
        self._slots: dict[tuple[str, str], Mapping[str, object]] = {}

    def read(self, record: Record, is_note: bool) -> Work[Found | None]:
        if not (weight := (yield from self._weights([record.source]))[record.source]):
            return None
        about = record.subjects()[0]
        if about[0] == CLAIM and not is_note:
            if about not in self._claims:
                self._claims[about] = yield from self._claim(record, name_of(about))
            return self._claims[about]
        vote = (yield from self._views.folds.policy()).vote_belief
        if is_note:
            return (yield from self._note(record, weight, vote))
        if isinstance(record, Announcement):
            return (yield from self._fact(record, vote))
        if isinstance(record, Row | Resolution):
            return (yield from self._slot(record, weight, vote))
        return None

    def _claim(self, record: Record, name: str) -> Work[Found | None]:
        answer = yield from answers.claim(self._views, name)
        claim = yield from self._views.folds.of(Claim, name)
        weights = yield from self._weights(claim.accounts)
        sides: dict[str, list[str]] = {TRUE: [], FALSE: []}
        for source in _heaviest_first(weights):
            given = claim.accounts[source].evidence()
            if given.support != given.against:
                sides[side(given.support, given.against)[0]].append(source)
        backers = sides[TRUE]
        against = [(it, claim.accounts[it].last_id) for it in sides[FALSE][:_MAX_DISSENT]]
        if answer.truth is False and claim.verdict:
            judge = self._record(claim.verdict.latest_id)
            weights |= yield from self._weights([judge.source])
            others = [it for it in against if it[0] != judge.source]
            against = [(judge.source, judge.id), *others][:_MAX_DISSENT]
        dissent = [Dissent(by, weights[by], self._record(id).note) for by, id in against]
        ids = [claim.accounts[it].last_id for it in backers[:MAX_SOURCES]]
        passage = _passage(record, answer.text or name, backers, weights, ids, dissent)
        passage.truncated |= len(sides[FALSE]) > _MAX_DISSENT
        _judge(passage, answer.probability, answer.truth, answer.probability >= 0.5)
        # Only the share of the voices that are for it counts.
        belief, disbelief = answer.trusted.belief, answer.trusted.disbelief
        belief *= belief and belief / (belief + disbelief)
        return Found(passage, belief if answer.truth is None else answer.truth, (name,))

    def _slot(self, record: Row | Resolution, weight: float, vote: float) -> Work[Found | None]:
        type, case = case_of(record.subjects()[0])
        file, name = (yield from self._views.folds.of(CaseFile, type, case)), record.slot or ""
        if (slot := file.slots.get(name)) is None:
            return None
        label, identity = f"{type} {case} {name}", (type, case, name)
        if isinstance(record, Row) and slot.mode == "many":
            if record.id > file.cut or misfit(slot, record.value):
                return None
            said = _said(record, _labelled(label, record.value), weight, vote)
            return said._replace(identity=(*identity, bytes(record.value)))
        if not _is_current(record, file):
            return None
        if (type, case) not in self._slots:
            self._slots[type, case] = (yield from answers.case(self._views, type, case)).slots
        match answer := self._slots[type, case].get(name):
            case LatestAnswer() if answer.id == record.id:
                return _said(record, _labelled(label, answer.value), weight, vote)
            case FusedAnswer():
                return (yield from self._candidate(record, label, answer))
            case EstimateAnswer():
                weights = yield from self._weights(file.stances.get(name, {}))
                is_settled = answer.truth not in (None, NULL)
                text = f"{label}: about {answer.value:g} ({answer.low:g} to {answer.high:g})"
                text = _labelled(label, answer.truth) if is_settled else text
                passage = _passage(record, text, _heaviest_first(weights), weights)
                _judge(passage, 1.0 if is_settled else answer.level, is_settled or None, True)
                return Found(passage, is_settled or passage.weight * vote, identity)
        return None

    def _candidate(
        self, record: Row | Resolution, label: str, answer: FusedAnswer
    ) -> Work[Found | None]:
        if isinstance(record, Row):
            own = next((it for it in answer.candidates if record.source in it.sources), None)
            if own is None:
                return None
        else:
            own = next((it for it in answer.candidates if it.right), None)
        rivals = [it for it in answer.candidates if it is not own and it.sources][:_MAX_DISSENT]
        backers = own.sources if own else [record.source]
        weights = yield from self._weights({*backers, *(by for it in rivals for by in it.sources)})
        dissent = []
        for rival in rivals:
            by = max(rival.sources, key=weights.__getitem__)
            dissent.append(Dissent(by, weights[by], _plain(rival.value)))
        value = own.value if own else answer.truth
        sources = _heaviest_first({it: weights[it] for it in backers})
        passage = _passage(record, _labelled(label, value), sources, weights, None, dissent)
        probability, truth = (own.probability, own.right) if own else (1.0, True)
        _judge(passage, probability, truth, not own or own is answer.candidates[0])
        is_weighed = own and answer.basis == "weights"
        belief = own.belief if own and is_weighed else probability * (1 - answer.uncertainty)
        identity = record.subjects()[0], record.slot, bytes(value)
        return Found(passage, belief if truth is None else truth, identity)

    def _fact(self, record: Announcement, vote: float) -> Work[Found | None]:
        """Each announcer's last word stands, so that nobody can bury another's."""
        fact = yield from self._views.folds.of(Fact, record.fact)
        if (ids := fact.last_words()).get(record.source) != record.id:
            return None
        last = {by: fact.announcements[id] for by, id in ids.items()}
        body = last[record.source].body
        weights = yield from self._weights(last)
        sources = [it for it in _heaviest_first(weights) if last[it].body == body]
        since = max(ids[it] for it in sources)
        later = [it for it in _heaviest_first(weights) if ids[it] > since][:_MAX_DISSENT]
        dissent = [Dissent(it, weights[it], _plain(self._views.value_of(ids[it]))) for it in later]
        text, own = _labelled(record.fact, record.body), [ids[it] for it in sources]
        passage = _passage(record, text, sources, weights, own, dissent)
        belief = passage.weight * vote
        _judge(passage, (1 + belief) / 2, None, True)
        return Found(passage, belief, (record.subjects()[0], body))

    def _note(self, record: Record, weight: float, vote: float) -> Work[Found | None]:
        """A note goes when its author changes sides."""
        fold = yield from self._views.folds.at(record.subjects()[0])
        about, stands = " ".join(record.words()).removesuffix(":"), True
        if isinstance(fold, Claim):
            about = fold.text or about
            if isinstance(record, Statement) and (account := fold.accounts.get(record.source)):
                now = account.evidence()
                stands = side(now.support, now.against)[0] == side(*record.evidence)[0]
        elif isinstance(fold, CaseFile) and isinstance(record, Row):
            stands = record.slot in fold.mentions or _is_current(record, fold)
        elif isinstance(fold, Fact) and isinstance(record, Announcement):
            stands = fold.last_words().get(record.source) == record.id
        found = _said(record, record.note or "", weight, vote)
        passage = found.passage
        passage.on, passage.kind, passage.about = passage.kind, "note", about  # type: ignore[assignment]
        identity = record.subjects()[0], record.source, record.note
        return found._replace(identity=identity) if stands else None

    def _record(self, id: str) -> Record:
        return self._views.index.register.with_id(id)[0].record

    def _weights(self, sources: Iterable[str]) -> Work[dict[str, float]]:
        return self._views.trust.weights(list(sources))


def _is_current(record: Row | Resolution, file: CaseFile) -> bool:
    if isinstance(record, Resolution):
        verdict = file.verdicts.get(record.slot or "")
        return bool(verdict and verdict.latest_id == record.id)
    stance = file.stances.get(record.slot, {}).get(record.source)
    return bool(stance and stance.id == record.id)


def _said(record: Record, text: str, weight: float, vote: float) -> Found:
    """What rests on one source's word is worth as much as that source's vote."""
    passage = _passage(record, text, [record.source], {record.source: weight})
    _judge(passage, (1 + weight * vote) / 2, None, True)
    return Found(passage, weight * vote, (record.id,))


def _passage(
    record: Record,
    text: str,
    sources: list[str],
    weights: Mapping[str, float],
    ids: list[str] | None = None,
    dissent: list[Dissent] | None = None,
) -> Passage:
    assert record.at
    about = record.subjects()[0]
    type, name = case_of(about) if about[0] == CASE else (None, name_of(about))
    return Passage(
        kind="case" if type else "claim" if about[0] == CLAIM else "fact",
        name=name,
        text=text,
        ids=list(dict.fromkeys([record.id, *(ids or [])]))[:MAX_SOURCES],
        sources=sources[:MAX_SOURCES],
        weight=weights[sources[0]] if sources else 0.0,
        probability=0.5,
        truth=None,
        standing="believed",
        at=record.at,
        dissent=dissent or [],
        type=type,
        slot=getattr(record, "slot", None),
        truncated=len(sources) > MAX_SOURCES,
    )


def _judge(passage: Passage, probability: float, truth: bool | None, is_favourite: bool) -> None:
    passage.probability, passage.truth = probability, truth
    passage.standing = standing(truth, passage.weight, is_favourite, bool(passage.dissent))


def _heaviest_first(weights: Mapping[str, float]) -> list[str]:
    """Without the muted."""
    return sorted(filter(weights.get, weights), key=lambda it: (-weights[it], it))


def _labelled(label: str, value: Raw) -> str:
    return label if value == NULL else f"{label}: {_plain(value)}"


def _plain(value: Any) -> str:
    text = msgspec.json.encode(value).decode()
    return str(msgspec.json.decode(text)) if text.startswith('"') else text
