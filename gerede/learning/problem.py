"""What a fit is made from, as plain data that another process can be handed."""

from typing import Literal, NamedTuple

from msgspec import Struct

Job = Literal["fit", "evaluate"]
# The environment to import numpy in. Its threads would add in an order of their own, and spin.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class Question(Struct, frozen=True, array_like=True, gc=False):
    """A claim, or one slot of one case. Values are the keys by which they match."""

    name: str
    # A source, its value and its evidence in grains: one row for each source. If the question is
    # resolved, these are the sides taken before that, without the resolver's.
    rows: list[tuple[str, str, int]]
    # The accepted values, or None while it is unresolved.
    truths: list[str] | None = None
    topic: str | None = None
    base_rate: float = 0.5


class Standing(NamedTuple):
    """A source's present weight, and how many outcomes it has anywhere."""

    weight: float = 0.5
    outcomes: int = 0


class Problem(Struct, frozen=True):
    # The resolved ones in the order in which they were resolved. No other order matters.
    questions: list[Question]
    # A source that is missing here is a stranger.
    standings: dict[str, Standing] = {}
    # The only values that can be true, if the slot fixes them.
    labels: list[str] | None = None
    claims: bool = False
