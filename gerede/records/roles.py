"""Who is calling, and how much they may do."""

from enum import Enum, IntEnum
from math import inf
from typing import Annotated, NamedTuple

from msgspec import Meta

DEFAULT_SPACE = "default"
# It names a folder, on file systems that ignore case too, and is part of a URL.
SPACE_NAME = "[a-z0-9][a-z0-9_-]{0,62}"
SPACE_RULE = "a space's name is 1 to 63 of a-z, 0-9, - and _, and begins with a letter or a digit"
SpaceName = Annotated[str, Meta(pattern=rf"^{SPACE_NAME}$(?!\n)")]


class Role(IntEnum):
    """Each may do all that the one before it may."""

    ANYONE = 0
    MONITOR = 1
    READER = 2
    AGENT = 3
    JUDGE = 4
    ADMIN = 5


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
    # The one space that it may use. None for the admins and monitors of the whole cluster.
    space: str | None = None


# Whoever can open a space's files, or reach a node that takes no tokens.
OWNER = Caller(None, Role.ADMIN)
