"""Waiting until blocks are on other nodes' disks."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from gerede.records.blocks import Block

_REPEAT_S = 0.5


@dataclass(slots=True)
class _Sought:
    """Shared by all the requests in one block."""

    block: Block
    next_push_s: float
    holders: set[str] = field(default_factory=set)
    waiters: list[tuple[int, float, asyncio.Future[int]]] = field(default_factory=list)


class Copies:
    def __init__(self, push: Callable[[Block], None]) -> None:
        self._loop = asyncio.get_running_loop()
        self._push = push
        self._sought: dict[bytes, _Sought] = {}

    async def wait(
        self, blocks: Sequence[Block], copies: int, now_s: float, timeout_s: float
    ) -> int:
        """How many nodes, this one included, have all the blocks: `copies`, or fewer in time."""
        replies = []
        for block in blocks:
            sought = self._sought.get(block.hash) or self.seek(block, now_s, pushed=False)
            replies.append(self._loop.create_future())
            sought.waiters.append((copies, now_s + timeout_s, replies[-1]))
            _settle(sought, now_s)
        return min([await reply for reply in replies], default=copies)

    def seek(self, block: Block, now_s: float, pushed: bool) -> _Sought:
        sought = self._sought[block.hash] = _Sought(block, now_s + _REPEAT_S)
        if not pushed:
            self._push(block)
        return sought

    def copied(self, hash: bytes, node: str, now_s: float) -> None:
        if sought := self._sought.get(hash):
            sought.holders.add(node)
            _settle(sought, now_s)

    def tick(self, now_s: float) -> None:
        for hash, sought in list(self._sought.items()):
            _settle(sought, now_s)
            if not sought.waiters and (sought.holders or now_s >= sought.next_push_s):
                del self._sought[hash]
            elif now_s >= sought.next_push_s:
                sought.next_push_s = now_s + _REPEAT_S
                self._push(sought.block)


def _settle(sought: _Sought, now_s: float) -> None:
    reached, waiting = 1 + len(sought.holders), []
    for waiter in sought.waiters:
        copies, deadline_s, reply = waiter
        if reply.done():
            continue
        if reached >= copies or now_s >= deadline_s:
            reply.set_result(reached)
        else:
            waiting.append(waiter)
    sought.waiters = waiting
