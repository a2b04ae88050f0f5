"""Who is calling, and how much they may do."""

from enum import Enum, IntEnum
from math import inf
from typing import NamedTuple


class Role(IntEnum):
    """Each may do all that the one before it may."""

    ANYONE = 0
    READER = 1
    AGENT = 2
    JUDGE = 3
    ADMIN = 4


class About(Enum):
    """Whom a record may be about, unless an admin writes it."""

    ANYONE = "anyone"
    ITSELF = "itself"
    OTHERS = "others"


class Caller(NamedTuple):
    # None where no token is needed and none was given.
    name: str | None
    role: Role
    issued_ms: int = 0
    expires_ms: float = inf


# Whoever can open a space's files, or reach a node that takes no tokens.
OWNER = Caller(None, Role.ADMIN)
