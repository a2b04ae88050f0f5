"""The list of a cluster's named spaces, with a fingerprint of what this node holds in each.

Each name has a version, which is odd while the space exists, and the greater holds. So two sides of
a partition that make one name have made one space, and one that is made again after its deletion
is another. The list is summed in buckets: a heartbeat carries one number, whatever its length.
"""

from collections.abc import Iterable, Iterator
from hashlib import blake2b

from gerede.gossip.messages import BUCKETS, MARK_BYTES, Holding, Listed, key_of_space

_RANGE = 1 << 8 * MARK_BYTES


class Catalog:
    def __init__(self, entries: Iterable[Listed] = ()) -> None:
        self._buckets: list[dict[bytes, Holding]] = [{} for _ in range(BUCKETS)]
        self._sums = [0] * BUCKETS
        self.enter(self.news(entries))

    def __iter__(self) -> Iterator[Listed]:
        return (it.listed for bucket in filter(None, self._buckets) for it in bucket.values())

    def spaces(self) -> list[Listed]:
        """Those that exist."""
        return sorted((it for it in self if it.name), key=lambda it: it.name)

    def get(self, key: bytes) -> Holding | None:
        return self._buckets[key[0] % BUCKETS].get(key)

    def named(self, name: str) -> Listed | None:
        """Its entry, which has no name if it has been deleted."""
        return held.listed if (held := self.get(key_of_space(name))) else None

    def news(self, entries: Iterable[Listed]) -> list[Listed]:
        """What these would change, in any order."""
        news: dict[bytes, Listed] = {}
        for it in entries:
            known = news.get(it.key) or ((held := self.get(it.key)) and held.listed) or None
            later = max(it, known or it, key=lambda each: each.version)
            ended_ms = max(it.ended_ms, (known or it).ended_ms)
            if (merged := Listed(it.key, later.version, ended_ms, later.name)) != known:
                news[it.key] = merged
        return list(news.values())

    def enter(self, news: Iterable[Listed]) -> None:
        for it in news:
            held = self.get(it.key)
            self._put(Holding(it, held.blocks if held and held.listed.id == it.id else 0))

    def hold(self, space: Listed, blocks: int) -> None:
        """`blocks` is the sum of the marks of those that this node has."""
        held = self.get(space.key)
        if held and held.listed.id == space.id and held.blocks != blocks % _RANGE:
            self._put(Holding(held.listed, blocks % _RANGE))

    def digest(self) -> bytes:
        """Empty while there are no spaces."""
        return (sum(self._sums) % _RANGE).to_bytes(MARK_BYTES) if any(self._sums) else b""

    def survey(self) -> bytes:
        return b"".join([it.to_bytes(MARK_BYTES) for it in self._sums])

    def differing(self, survey: bytes) -> list[list[Holding]]:
        """The buckets whose sums are not those in a peer's survey."""
        return [
            list(bucket.values())
            for at, (bucket, own) in enumerate(zip(self._buckets, self._sums, strict=True))
            if survey[at * MARK_BYTES : (at + 1) * MARK_BYTES] != own.to_bytes(MARK_BYTES)
        ]

    def _put(self, held: Holding) -> None:
        key = held.listed.key
        bucket = self._buckets[at := key[0] % BUCKETS]
        gone = _weight(bucket[key]) if key in bucket else 0
        bucket[key] = held
        self._sums[at] = (self._sums[at] + _weight(held) - gone) % _RANGE


def _weight(held: Holding) -> int:
    it = held.listed
    spelt = f"{it.key.hex()} {it.version} {it.ended_ms} {held.blocks}".encode()
    return int.from_bytes(blake2b(spelt, digest_size=MARK_BYTES).digest())
