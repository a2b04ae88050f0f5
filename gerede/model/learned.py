"""A fitted model as it is stored, and the exact reading of one question by it.

Fitting happens in floats, in `gerede.learning`, and ends in integers. Reading adds each source's
integer scores for each candidate and takes one softmax, so it gives the same bits on every machine
and in any order:

    score(value) = prior(value) + Σ say · scores[said][value] / (1 + echo · (voices - 1))

A source's *say* is what it adds to the others in the question's topic, moved by the belief of its
row, divided among its twins, and faded if its weight has fallen.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from operator import mul
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import astuple

from gerede.exact import GRAIN, exp, ln, sigmoid, total
from gerede.model.opinions import PRIOR_WEIGHT, discount
from gerede.replies import Basis, CalibrationBin

# Every fraction and score in a fit is a whole number of ten-thousandths: finer than data can tell.
UNIT = 10_000
# A claim is a question with these two labels.
FALSE, TRUE = CLAIM_LABELS = ("false", "true")
# Free text is taken to be a choice among this many plausible answers. Sources that err tend to
# err alike, so a greater number would make too much of their agreement.
OPEN_BREADTH = 10
BINS = 10
# The evidence in a belief of 0.99. Beyond it, more certainty is only a manner of speaking.
_MAX_EVIDENCE = 198 * GRAIN

# A source, the key of its value, the evidence of its row in grains, and its present weight.
Word = tuple[str, str, int, float]
# With these bounds, no fit that decodes can make a read fail.
Score = Annotated[int, Meta(ge=-(1 << 40), le=1 << 40)]
Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Portion = Annotated[int, Meta(ge=0, le=UNIT)]


class Bin(Struct, frozen=True, array_like=True):
    """The answers whose probability fell in one tenth of the range, and its sum over them."""

    answers: int
    right: int
    stated: int


class Mistake(Struct, frozen=True, array_like=True):
    truth: str
    said: str
    times: int


class TopicRecord(Struct, frozen=True, array_like=True):
    topic: str
    resolved: int
    right: int


class Description(Struct, frozen=True):
    """What a person would ask about a source. Reading uses none of it."""

    answers: int
    resolved: int
    # With a 95% interval. If none of its answers is resolved, this is agreement with the others.
    accuracy: Portion
    low: int
    high: int
    mistakes: list[Mistake]
    best_topics: list[TopicRecord]
    twins: list[str]
    # The accuracy that the answers would lose without it. Below zero, they would gain.
    worth: int


class Voice(Struct, frozen=True, omit_defaults=True):
    """One source's piece of a fit. It depends on the head, and on no other piece."""

    # The weight at which it has its whole say.
    weight: Positive
    say: Score
    # For each label that it has given, the score of every label. Other values get `skill`.
    scores: dict[str, list[Score]]
    skill: Score
    # The least and the most evidence that it has given, in grains.
    timid: Count
    bold: Count
    description: Description
    # Its say grows by `lean` for each unit of `firmness` above its `usual` one.
    lean: Score = 0
    usual: Score = 0
    # What its say gains or loses in a topic.
    topics: dict[str, Score] = {}
    # Twins have the same family. Zero is none.
    family: int = 0


class Head(Struct, frozen=True):
    """What a fit knows of questions, whoever answers them."""

    claims: bool
    questions: int
    truths: int
    # The values that are candidates even if nobody gives them. Free text has none.
    labels: list[str]
    priors: list[Score]
    # The score of "none of these", unless the labels are all that can be true.
    none: Score | None
    # Among how many values a source chooses.
    breadth: Positive
    # How far one more voice only repeats the others.
    echo: Count
    # The share of probability that is spread evenly, since at times everyone is fooled.
    lapse: Portion
    # How resolved questions fared while they were held out.
    calibration: list[Bin]


class Fit(Struct, frozen=True):
    head: Head
    voices: dict[str, Voice]

    def __post_init__(self) -> None:
        labels = [*CLAIM_LABELS] if self.head.claims else self.head.labels
        rows = (it for voice in self.voices.values() for it in voice.scores.items())
        if (self.head.labels, len(self.head.priors)) != (labels, len(labels)) or not all(
            said in labels and len(scores) == len(labels) for said, scores in rows
        ):
            raise ValueError("a fit has one score for each label")


class Reading(NamedTuple):
    """The probability of each candidate, the favourite first, and that none of them is true."""

    probabilities: dict[str, float]
    none: float

    @property
    def favourite(self) -> str:
        return next(iter(self.probabilities))


def basis(fit: Fit | None, is_resolved: bool = False) -> tuple[Basis, int]:
    """What an answer rests on, and from how many truths that was learnt."""
    if is_resolved or fit is None:
        return "resolution" if is_resolved else "weights", 0
    return "truths" if fit.head.truths else "agreement", fit.head.truths


def side(support: int, against: int) -> tuple[str, int]:
    """An account of a claim as a label, and the evidence that would give the same odds alone."""
    if support >= against:
        return TRUE, (support - against) * GRAIN // (GRAIN + against)
    return FALSE, (against - support) * GRAIN // (GRAIN + support)


def bounded(base_rate: float) -> float:
    """A base rate of 0 or 1 would put a claim beyond all evidence."""
    return 0.001 if base_rate < 0.001 else 0.999 if base_rate > 0.999 else base_rate


@lru_cache(maxsize=4096)
def firmness(evidence: int) -> float:
    """The log-odds that a row states."""
    return ln(1.0 + min(evidence, _MAX_EVIDENCE) / GRAIN)


def read(
    fit: Fit, words: Collection[Word], topic: str | None = None, base_rate: float = 0.5
) -> Reading:
    """Each candidate's probability, given one word from each of one or more sources."""
    head = fit.head
    if head.claims:
        true = read_claim(fit, words, topic, base_rate)
        return _ranked([(true, TRUE), (1.0 - true, FALSE)], 0.0)
    terms, voices, _ = _terms(fit, words, topic, base_rate)
    scale = _scale(head, voices)
    scores = {label: prior / UNIT for label, prior in zip(head.labels, head.priors, strict=True)}
    for value, score in _sums(head, terms).items():
        scores[value] = scores.get(value, 0.0) + score * scale
    return _softmax(scores, None if head.none is None else head.none / UNIT, head.lapse / UNIT)


def read_claim(
    fit: Fit, words: Iterable[Word], topic: str | None = None, base_rate: float = 0.5
) -> float:
    """The probability that a claim is true. Of two candidates, the softmax is one sigmoid."""
    head = fit.head
    terms, voices, known = _terms(fit, words, topic, base_rate)
    lead = 0
    for _, value, say, scores in terms:
        if isinstance(scores, int):
            lead += say * scores if value == TRUE else -say * scores
        else:
            lead += say * (scores[1] - scores[0])
    # What was learnt of claims as a whole holds only for the sources that it was learnt from.
    grip = known / (max(voices, GRAIN) * UNIT)
    log_odds = lead * _scale(head, voices) + (head.priors[1] - head.priors[0]) * grip
    if base_rate != 0.5:
        log_odds += ln(bounded(base_rate) / (1.0 - bounded(base_rate)))
    lapse = head.lapse * grip
    return (1.0 - lapse) * sigmoid(log_odds) + lapse / 2.0


def shares(
    fit: Fit | None,
    words: Collection[Word],
    candidate: str,
    topic: str | None = None,
    base_rate: float = 0.5,
) -> dict[str, float]:
    """Each source's part in moving a candidate against its rivals. The sizes sum to one."""
    moves = {}
    if fit and words:
        reading = read(fit, words, topic, base_rate)
        rivals = {value: p for value, p in reading.probabilities.items() if value != candidate}
        rest = total([*rivals.values(), reading.none]) or 1.0
        for term in _terms(fit, words, topic, base_rate)[0]:
            scores = {it: score / GRAIN / UNIT for it, score in _sums(fit.head, [term]).items()}
            against = total(score * (rivals.get(it, 0.0) / rest) for it, score in scores.items())
            moves[term[0]] = scores.get(candidate, 0.0) - against
    else:
        for source, value, evidence, weight in words:
            moves[source] = _trusted(evidence, weight) * (1 if value == candidate else -1)
    whole = total(map(abs, moves.values())) or 1.0
    # Adding zero turns -0.0 into 0.0.
    return {source: move / whole + 0.0 for source, move in sorted(moves.items())}


def by_weight(words: Iterable[Word], labels: int | None) -> Reading:
    """A slot without a fit: its trusted beliefs, and the uncertainty spread over its values.

    `labels` is how many values the slot takes, if they are fixed.
    """
    backing: dict[str, list[float]] = {}
    for _, value, evidence, weight in words:
        backing.setdefault(value, []).append(_trusted(evidence, weight))
    breadth = labels or max(OPEN_BREADTH, len(backing) + 1)
    amounts = {value: total(each) for value, each in backing.items()}
    whole, even = PRIOR_WEIGHT + total(amounts.values()), PRIOR_WEIGHT / breadth
    chances = [((amount + even) / whole, value) for value, amount in amounts.items()]
    return _ranked(chances, even * (breadth - len(amounts)) / whole)


def calibration(answers: Iterable[tuple[float, bool]]) -> list[Bin]:
    """Answers, each a probability and whether it was right, in equal bins."""
    bins: list[list[tuple[float, bool]]] = [[] for _ in range(BINS)]
    for answer in answers:
        bins[min(int(answer[0] * BINS), BINS - 1)].append(answer)
    return [
        Bin(len(it), sum(right for _, right in it), round(total(p for p, _ in it) * UNIT))
        for it in bins
    ]


def shown(bins: Iterable[Bin]) -> list[CalibrationBin]:
    return [
        CalibrationBin(n, stated / UNIT / n, right / n)
        for n, right, stated in map(astuple, bins)
        if n
    ]


def calibration_error(bins: Sequence[Bin]) -> float:
    """The mean gap between stated probability and hit rate."""
    gap = sum(abs(it.right * UNIT - it.stated) for it in bins)
    return gap / (UNIT * max(1, sum(it.answers for it in bins)))


# A source, its value, its say in grains, and its scores: for every label, or for its value alone.
_Term = tuple[str, str, int, list[int] | int]


def _terms(
    fit: Fit, words: Iterable[Word], topic: str | None, base_rate: float
) -> tuple[list[_Term], int, int]:
    """What each source adds; then, in grains, how many voices speak and how many are known."""
    terms: list[_Term] = []
    families: dict[int, list[tuple[_Term, int]]] = {}
    known = strangers = 0
    if_true = bounded(base_rate) if fit.head.claims else 1.0 / fit.head.breadth
    if_false = 1.0 - if_true if fit.head.claims else if_true
    for source, value, evidence, weight in words:
        voice = fit.voices.get(source)
        if voice is None:
            score, presence = _stranger(evidence, weight, if_true if value == TRUE else if_false)
            terms.append((source, value, GRAIN, score))
            strangers += presence
            continue
        presence = GRAIN
        if (kept := weight * UNIT / voice.weight) < 1.0:
            presence = int(GRAIN * kept * kept)
        if evidence < voice.timid:
            presence = int(presence * firmness(evidence) / firmness(voice.timid))
        say = voice.say if topic is None else voice.say + voice.topics.get(topic, 0)
        if voice.lean:
            firm = firmness(min(max(evidence, voice.timid), voice.bold))
            say += int(voice.lean * (firm - voice.usual / UNIT))
        say = presence * say // UNIT if say > 0 else 0
        term = source, value, say, voice.scores.get(value, voice.skill)
        if voice.family:
            families.setdefault(voice.family, []).append((term, presence))
        else:
            terms.append(term)
            known += presence
    for twins in families.values():
        present = sum(presence for _, presence in twins)
        crowd = max(present, GRAIN)
        terms += [(by, value, say * GRAIN // crowd, it) for (by, value, say, it), _ in twins]
        known += min(present, GRAIN)
    return terms, known + strangers, known


@lru_cache(maxsize=4096)
def _stranger(evidence: int, weight: float, chance: float) -> tuple[int, int]:
    """The score that alone lifts a chance to the trusted one, and how much of a voice it is."""
    amount = _trusted(evidence, weight)
    return int(UNIT * ln(1.0 + amount / (PRIOR_WEIGHT * chance))), int(GRAIN * min(amount, 1.0))


def _sums(head: Head, terms: Iterable[_Term]) -> dict[str, int]:
    """Each value's score. The terms are integers, so the sums are exact."""
    sums: dict[str, int] = {}
    says, rows = [], []
    for _, value, say, scores in terms:
        if isinstance(scores, int):
            sums[value] = sums.get(value, 0) + say * scores
        else:
            says.append(say)
            rows.append(scores)
    for label, column in zip(head.labels, zip(*rows, strict=True), strict=False):
        sums[label] = sums.get(label, 0) + sum(map(mul, says, column))
    return sums


def _scale(head: Head, voices: int) -> float:
    """From a sum of terms to log-odds."""
    others = max(0, voices - GRAIN) / GRAIN
    return 1.0 / (GRAIN * (UNIT + head.echo * others))


def _softmax(scores: Mapping[str, float], none: float | None, lapse: float) -> Reading:
    every = [*scores.values()] if none is None else [*scores.values(), none]
    top = max(every)
    odds = [exp(score - top) if score < top else 1.0 for score in every]
    part, even = (1.0 - lapse) / total(odds), lapse / len(odds)
    chances = [amount * part + even for amount in odds]
    return _ranked(zip(chances, scores, strict=False), 0.0 if none is None else chances[-1])


def _ranked(chances: Iterable[tuple[float, str]], none: float) -> Reading:
    # Ties go to the lowest key, as they do by weight.
    order = sorted([(-chance, value) for chance, value in chances])
    return Reading({value: -chance for chance, value in order}, none)


def _trusted(evidence: int, weight: float) -> float:
    amount = evidence / GRAIN
    return amount * discount(amount, weight)
