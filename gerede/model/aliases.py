"""Values that judges have declared to be the same."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gerede.model.slots import meaning
from gerede.records.kinds import Slot


class Declared(NamedTuple):
    """An alias, in canonical JSON text."""

    value: str
    same_as: str
    judge: str


class Thesaurus:
    """Links between meanings, each with the judges who declared it."""

    def __init__(self, slot: Slot) -> None:
        self.links: dict[str, dict[str, set[str]]] = {}
        self.judges: set[str] = set()
        self._slot = slot
        self._read = 0

    def read_on(self, declared: Sequence[Declared]) -> "Thesaurus":
        """Takes in those of a growing list that are new."""
        for value, same_as, judge in declared[self._read :]:
            one, other = meaning(self._slot, value), meaning(self._slot, same_as)
            if one and other:
                self.links.setdefault(one, {}).setdefault(other, set()).add(judge)
                self.links.setdefault(other, {}).setdefault(one, set()).add(judge)
                self.judges.add(judge)
        self._read = len(declared)
        return self


def alike(meanings: Iterable[str], thesauri: Sequence[Thesaurus], without: str = "") -> set[str]:
    """The meanings, and all that aliases lead to from them, but for those of one judge alone."""
    reached = set(meanings)
    frontier = list(reached) if thesauri else []
    while frontier:
        one = frontier.pop()
        for thesaurus in thesauri:
            for other, judges in thesaurus.links.get(one, {}).items():
                if other not in reached and judges != {without}:
                    reached.add(other)
                    frontier.append(other)
    return reached
