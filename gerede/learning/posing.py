"""Gathers what was said and what was true into a problem, as the fitting takes it."""

from collections import Counter
from collections.abc import Callable, Mapping
from hashlib import blake2b
from typing import NamedTuple
from zlib import crc32

import msgspec
from msgspec.structs import replace

from gerede.learning.problem import Question, Standing
from gerede.model.fits import MIN_AGREEMENTS, MIN_TRUTHS, Inputs
from gerede.model.learned import CLAIM_LABELS, Fit
from gerede.model.sides import Sides
from gerede.model.slots import Stance, meaning
from gerede.records.kinds import Slot
from gerede.records.values import spelling

# These bound the time and memory of a fit. It takes the latest truths, and a sample of the rest.
MAX_ROWS = 500_000
_MAX_RESOLVED_ROWS = 400_000
_MAX_SPELLING = 1024


class Posed(NamedTuple):
    # A `Problem`, in MessagePack.
    problem: bytes
    inputs: Inputs
    # If not, a fit would surely find too little to learn from.
    may_teach: bool
    # By key and value.
    spellings: Counter[tuple[str, str]]

    def spell(self, fit: Fit | None) -> dict[str, str]:
        """The commonest spelling of each value that a fit names."""
        if fit is None:
            return {}
        mistakes = (it for voice in fit.voices.values() for it in voice.description.mistakes)
        named = set(fit.head.labels).union(*((it.truth, it.said) for it in mistakes))
        found = sorted((n, *it) for it, n in self.spellings.items() if it[0] in named)
        return {key: value for _, key, value in found}


class Posing:
    """Takes resolved questions, the latest first, until it `has_truths_enough`; then open ones."""

    def __init__(self, slot: Slot | None, inputs: Inputs) -> None:
        self._slot, self._inputs = slot, inputs
        self._spellings: Counter[tuple[str, str]] = Counter()
        # Encoded as they come, which keeps them small and spreads the work.
        self._resolved: list[msgspec.Raw] = []
        self._open: list[msgspec.Raw] = []
        self._rows = 0

    @property
    def has_truths_enough(self) -> bool:
        return self._rows >= _MAX_RESOLVED_ROWS

    def sampler(self) -> Callable[[str], bool]:
        """Tells by its subject whether an open question is to be added."""
        share = (MAX_ROWS - self._rows) / max(1, self._inputs.tally.words - self._rows)
        return lambda subject: self._rows < MAX_ROWS and crc32(subject.encode()) < share * (1 << 32)

    def of_case(
        self,
        name: str,
        sides: Sides,
        stances: Mapping[str, Stance],
        weights: Mapping[str, float],
        topic: str | None,
    ) -> Question:
        """`stances` are the sides' `examples`, taken before the weights were fetched."""
        heard = {by: it for by, it in stances.items() if it.evidence and weights[by]}
        spelt = {(it.meaning, it.value) for it in heard.values() if len(it.value) <= _MAX_SPELLING}
        self._spellings.update(spelt)
        rows = sorted((by, it.meaning, it.evidence) for by, it in heard.items())
        if not sides.verdict:
            return Question(name, rows, None, topic)
        if (truth := sides.verdict.truth) and len(truth) <= _MAX_SPELLING and not sides.slot.values:
            self._spellings[meaning(sides.slot, truth) or "", truth] += 1
        return Question(name, rows, sorted(sides.accepted()), topic)

    def add(self, question: Question | None) -> None:
        # A question with one source and no truth teaches nothing.
        if question and len(question.rows) > (question.truths is None):
            self._rows += len(question.rows)
            questions = self._open if question.truths is None else self._resolved
            questions.append(msgspec.Raw(msgspec.msgpack.encode(question)))

    def posed(self, standings: Mapping[str, Standing]) -> Posed:
        slot = self._slot
        labels = list(map(spelling, slot.values)) if slot and slot.values else None
        self._spellings.update((it, it) for it in (labels or () if slot else CLAIM_LABELS))
        problem = msgspec.msgpack.encode(
            {
                "questions": [*reversed(self._resolved), *self._open],
                "standings": dict(sorted(standings.items())),
                "labels": labels,
                "claims": slot is None,
            }
        )
        may_teach = len(self._resolved) / MIN_TRUTHS + len(self._open) / MIN_AGREEMENTS >= 1
        inputs = replace(self._inputs, digest=blake2b(problem, digest_size=16).hexdigest())
        return Posed(problem, inputs, may_teach, self._spellings)
