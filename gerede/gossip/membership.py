"""The list of a cluster's nodes. It merges as the records do, in any order."""

from collections.abc import Iterable
from hashlib import blake2b

import msgspec
from msgspec.structs import replace

from gerede.gossip.messages import MAX_COUNT, Member
from gerede.replies import MAX_MEMBERS

# Two live nodes under one name would otherwise correct each other as fast as they can talk.
# So a node pauses after a correction, and for longer each time that it is contradicted again.
_FIRST_PAUSE_S = 5.0
_LONGEST_PAUSE_S = 600.0


class Membership:
    def __init__(self, me: Member, remembered: Iterable[Member]) -> None:
        self.me = me
        self._members = {me.name: me}
        self._next_correction_s = float("-inf")
        self._pause_s = _FIRST_PAUSE_S
        self._fingerprint: bytes | None = None
        self.merge(remembered, float("-inf"))

    def all(self) -> list[Member]:
        return sorted(self._members.values())

    def peers(self) -> list[Member]:
        return [it for it in self.all() if not it.removed and it.name != self.me.name]

    def fingerprint(self) -> bytes:
        if self._fingerprint is None:
            self._fingerprint = blake2b(msgspec.json.encode(self.all()), digest_size=6).digest()
        return self._fingerprint

    def merge(self, members: Iterable[Member], now_s: float) -> bool:
        """True if the list changed."""
        changed = False
        for member in members:
            known = self._members.get(member.name)
            if member <= known if known else len(self._members) >= MAX_MEMBERS:
                continue
            self._members[member.name] = member
            self._fingerprint = None
            changed = True
        return self.correct(now_s) or changed

    def correct(self, now_s: float) -> bool:
        """A node is the authority on itself: it outbids an old address, or its removal."""
        listed = self._members[self.me.name]
        if replace(self.me, version=listed.version) == listed:
            self.me = listed
            return False
        if now_s < self._next_correction_s:
            return False
        contested = now_s < self._next_correction_s + self._pause_s
        self._pause_s = min(2 * self._pause_s, _LONGEST_PAUSE_S) if contested else _FIRST_PAUSE_S
        self._next_correction_s = now_s + self._pause_s
        self.me = self._members[self.me.name] = replace(self.me, version=_next_version(listed))
        self._fingerprint = None
        return True

    def remove(self, name: str, now_s: float) -> bool:
        """Leaves a tombstone, which only the node itself can lift. False if it is no peer."""
        member = self._members.get(name)
        if member is None or name == self.me.name:
            return False
        self.merge([replace(member, version=_next_version(member), removed=True)], now_s)
        return True


def _next_version(member: Member) -> int:
    # A greater one would make every peer refuse our frames.
    return min(member.version + 1, MAX_COUNT)
