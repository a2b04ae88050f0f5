"""Waiting until blocks are on other nodes' disks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from gerede.gossip.effects import Now
from gerede.records.blocks import Block
from gerede.work import Bell, Task, Wait

_REPEAT_S = 0.5


@dataclass
class Sought:
    """Shared by all the requests in one block, and forgotten with the last of them."""

    block: Block
    next_push_s: float
    holders: set[str] = field(default_factory=set)
    news: Bell = field(default_factory=Bell)

    def stir(self) -> None:
        bell, self.news = self.news, Bell()
        bell.ring()


class Copies:
    def __init__(self, push: Callable[[Block], None] | None, clock: Callable[[], Now]) -> None:
        """Without `push` there are no peers to wait for."""
        self._push = push
        self._clock = clock
        self._sought: WeakValueDictionary[bytes, Sought] = WeakValueDictionary()

    def seek(self, block: Block, is_pushed: bool) -> Sought:
        next_push_s = self._clock().monotonic_s + _REPEAT_S * is_pushed
        return self._sought.setdefault(block.name, Sought(block, next_push_s))

    def wait(self, blocks: Sequence[Sought], copies: int, timeout_s: float) -> Task[int]:
        """How many nodes, this one included, have all the blocks: `copies`, or fewer in time."""
        if self._push is None:
            return 1
        deadline_s = self._clock().monotonic_s + timeout_s
        while lacking := [it for it in blocks if 1 + len(it.holders) < copies]:
            if (now_s := self._clock().monotonic_s) >= deadline_s:
                break
            for sought in lacking:
                if now_s >= sought.next_push_s:
                    sought.next_push_s = now_s + _REPEAT_S
                    self._push(sought.block)
            yield Wait(lacking[0].news)
        return min([1 + len(it.holders) for it in blocks], default=copies)

    def copied(self, name: bytes, node: str) -> None:
        if sought := self._sought.get(name):
            sought.holders.add(node)
            sought.stir()

    def tick(self) -> None:
        """Has the waiters look at the time, which spares each of them a timer."""
        for sought in list(self._sought.values()):
            sought.stir()
