"""Faults that a node can be told to suffer."""

import asyncio
import random
from collections.abc import Callable
from typing import Annotated, Any

from msgspec import Meta, Struct

from gerede.gossip.messages import MAX_MEMBERS
from gerede.records.values import Fraction, Name

_CENTURY_MS = 100 * 365 * 24 * 3600 * 1000


class Faults(Struct, forbid_unknown_fields=True):
    """Each applies to gossip in both directions. The empty object heals."""

    block: Annotated[list[Name], Meta(max_length=MAX_MEMBERS)] = []
    drop: Fraction = 0.0
    delay_ms: Annotated[float, Meta(ge=0, le=10_000)] = 0.0
    clock_skew_ms: Annotated[int, Meta(ge=-_CENTURY_MS, le=_CENTURY_MS)] = 0

    def carry(self, deliver: Callable[..., object], *arguments: Any) -> None:
        """Passes a frame on: now, later or never."""
        if self.drop and random.random() < self.drop:
            return
        if self.delay_ms:
            asyncio.get_running_loop().call_later(self.delay_ms / 1000, deliver, *arguments)
        else:
            deliver(*arguments)
