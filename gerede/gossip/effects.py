"""The work that a replica hands to whoever drives it, to be done in the order given."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from gerede.gossip.messages import Frame, Listed, Member, Push, Tell
from gerede.records.blocks import Block

# The driver's name for one connection. It is never used again for another.
LinkId = int


class Now(NamedTuple):
    # Deadlines use the first clock, which never steps. The second is only compared with peers'.
    monotonic_s: float
    wall_ms: int


@dataclass(frozen=True, slots=True)
class Send:
    """The driver may drop the frame, and must if the link is backed up."""

    links: tuple[LinkId, ...]
    frame: Frame


@dataclass(frozen=True, slots=True)
class Dial:
    """Resolve the address afresh. Answer with `linked` or, within a deadline, `dial_failed`."""

    address: str


@dataclass(frozen=True, slots=True)
class Close:
    """The replica has already forgotten the link."""

    link: LinkId
    reason: str


@dataclass(frozen=True, slots=True)
class Persist:
    """Commit the blocks, then hand this back to `persisted`, or else to `persist_failed`."""

    blocks: tuple[Block, ...]
    link: LinkId
    cause: Push | Tell


@dataclass(frozen=True, slots=True)
class Remember:
    """Keep the member list on disk for the next start."""

    members: list[Member]


@dataclass(frozen=True, slots=True)
class Copied:
    """Another node has this block on its disk."""

    block: bytes
    node: str


@dataclass(frozen=True, slots=True)
class Hand:
    """Give the frame to the exchange of its space, if there is such a space."""

    link: LinkId
    frame: Frame


@dataclass(frozen=True, slots=True)
class PullFrom:
    """Have the exchange of this space begin a round."""

    link: LinkId
    space: str


@dataclass(frozen=True, slots=True)
class Enlist:
    """Keep these on disk, then enter them in the catalog, and delete the spaces that they end."""

    entries: list[Listed]


@dataclass(frozen=True, slots=True)
class Report:
    """Something for the log."""

    event: str
    fields: dict[str, Any]
    level: Literal["info", "warning", "error"] = "info"


# What is left for the driver of a host, which does the rest itself.
Outward = Send | Dial | Close | Copied | Report
Effect = Outward | Persist | Remember | Hand | PullFrom | Enlist
