"""The shape of every view."""

from collections.abc import Mapping
from typing import ClassVar, Self

from msgspec import Struct

from gerede.records.ids import NEVER
from gerede.records.kinds import Record


class Fold(Struct, kw_only=True):
    """What one subject's live records add up to. It serialises as JSON, to be kept as a memo.

    A fold sees each live record once, in any order, and knows nothing of retractions, retries
    or `as_of`. It never raises, whatever the records are.
    """

    # The letter of its subjects. Declaring it is all that it takes to have the fold run.
    family: ClassVar[str]

    # Names the parameters that the state depends on. A memo of another variant is useless.
    variant: str = ""
    # Kept by whoever feeds the fold: how many records it has seen, and their greatest id.
    records: int = 0
    newest: str = ""

    @classmethod
    def shaped_by(cls, subject: str, /) -> str | None:
        """The subject whose fold holds this one's parameters, if it has any."""
        return None

    @classmethod
    def blank(cls, shaper: "Fold | None") -> Self:
        return cls()

    def add(self, record: Record) -> None:
        raise NotImplementedError

    def second_pass(self) -> Self | None:
        """A start state for going over all the records again, if this state cannot answer.

        Small states cost this: a record that arrives late can cut through a total that is
        already summed. The new state knows where the cuts are, so one more pass is enough.
        """
        return None

    def feed(self, records: list[Record]) -> None:
        for record in records:
            self.add(record)
            if record.id > self.newest:
                self.newest = record.id
        self.records += len(records)


def on_since(switches: Mapping[str, bool]) -> str:
    """Of switches by id, the first "on" since the last "off", or NEVER if the last is "off"."""
    last_off = max((id for id, on in switches.items() if not on), default="")
    return min((id for id in switches if id > last_off), default=NEVER)
