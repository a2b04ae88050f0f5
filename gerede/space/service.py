"""What a space's routes are served from, and the ways of reading that they share."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Any, TypeVar

from gerede.errors import NotYetHeld, Overloaded, Unauthenticated
from gerede.gossip.effects import Now
from gerede.gossip.messages import Holding
from gerede.index.versions import Tracked
from gerede.model.agents import Restraints
from gerede.records.ids import NEVER
from gerede.records.roles import Caller
from gerede.records.values import veil
from gerede.replies import Status
from gerede.space.alarms import Alarms
from gerede.space.calls import Call
from gerede.space.copies import Copies
from gerede.space.learner import Learner
from gerede.space.meanings import Meanings
from gerede.space.quotas import Quotas
from gerede.space.store import Store
from gerede.space.writer import Writer
from gerede.views.views import Views
from gerede.work import Task, Work, done, sleep

if TYPE_CHECKING:
    from gerede.space.spaces import Spaces

T = TypeVar("T")

# Work that takes no longer than this is done whatever its `timeout`.
_LEAST_TIME_S = 0.002
_ADMIT_S = 5.0
_PURGE_LOOK_S = 0.01


@dataclass(slots=True)
class Service:
    store: Store
    writer: Writer
    copies: Copies
    alarms: Alarms
    learner: Learner
    meanings: Meanings | None
    quotas: Quotas
    clock: Callable[[], Now]
    status: Callable[[], Status]
    # Behind the digests of content that is not stored.
    digest_key: Callable[[], bytes]
    spaces: "Spaces"
    tell_peers: Callable[[Holding], object]
    vouched_ms: Callable[[], int]
    # Tokens up to this time were for an earlier space of the same name.
    tokens_after_ms: int = -1
    # Once set, nobody should wait any more.
    closing: bool = False
    # Whether the code for it has been loaded.
    can_recall: bool = False

    def is_admitted(self, caller: Caller) -> bool:
        """A quick look. If it says no, `admit` decides."""
        if caller.name is None:
            return True
        revoked = self._warden(caller).store.revocations.get(caller.name)
        return (
            revoked is not None and self._is_current(caller, revoked) and not _has_expired(caller)
        )

    def admit(self, caller: Caller) -> Task[None]:
        """A token may expire or be revoked, also while its request waits."""
        if (name := caller.name) is None or self.is_admitted(caller):
            return
        if _has_expired(caller):
            raise Unauthenticated("the token has expired")
        if caller.space and caller.issued_ms <= self.tokens_after_ms:
            raise Unauthenticated("the token is for a space that has been deleted since")
        warden = self._warden(caller)

        def restraints(views: Views) -> Work[Restraints]:
            return warden.store.revocations.make(name, views.folds.of(Restraints, veil(name)))

        if not self._is_current(caller, (yield from warden.read(restraints, _ADMIT_S))):
            raise Unauthenticated("the token has been revoked")

    def read(self, question: Callable[[Views], Work[T]], timeout_s: float = inf) -> Task[T]:
        """Raises `Overloaded` if the answer cannot be had within the time."""
        task, deadline_s = self.store.attempt(question, timeout_s), 0.0
        try:
            while True:
                yield next(task)
                self.store.events += 1
                now_s = self.clock().monotonic_s
                deadline_s = deadline_s or now_s + max(timeout_s, _LEAST_TIME_S)
                if now_s > deadline_s:
                    raise Overloaded(
                        f"the answer was not ready within {timeout_s:g} s;"
                        " try again, or raise `timeout`"
                    )
        except StopIteration as end:
            result: T = end.value
            return result

    def watch(self, question: Callable[[Views], Work[T]], timeout_s: float) -> Task[Tracked[T]]:
        def ask(views: Views) -> Work[T]:
            # A question may do all its reading when it is called, so the call is tracked too.
            return (yield from question(views))

        return self.read(lambda views: views.versions.track(ask(views)), timeout_s)

    def wait_for(
        self,
        call: Call[Any],
        question: Callable[[Views], Work[T]],
        is_news: Callable[[T], object],
        wait_s: float,
    ) -> Task[T]:
        """Asks again whenever the answer may have changed. When the time is up, the last stands."""
        deadline_s = self.clock().monotonic_s + wait_s
        with self.quotas.waits.hold(call.caller):
            while True:
                found = yield from self.watch(question, call.query.timeout)
                left_s = deadline_s - self.clock().monotonic_s
                if is_news(found.value) or self.closing or left_s <= 0:
                    return found.value
                yield from found.outdated(left_s)
                yield from self.admit(call.caller)

    def catch_up(self, call: Call[Any], id: str) -> Task[None]:
        """Waits until this node holds a record and, if that is an erasure, has carried it out."""

        def holds(views: Views) -> Work[bool]:
            if any(it.id == id for it in self.store.unpurged):
                # The purge ends every wait.
                return done(views.index.holds([NEVER]))
            return done(views.index.holds([id]) or self._is_gone(id))

        timeout_s = call.query.timeout
        if not (yield from self.read(holds, timeout_s)) and not (
            yield from self.wait_for(call, holds, bool, timeout_s)
        ):
            raise NotYetHeld(f"record {id} has not reached this node, or not yet taken effect")

    def await_erasures(self, timeout_s: float) -> Task[None]:
        """Those that this node holds now. Raises `Overloaded` if the time is up first."""
        ids, until_s = {it.id for it in self.store.unpurged}, self.clock().monotonic_s + timeout_s
        while any(it.id in ids for it in self.store.unpurged):
            if self.closing or self.clock().monotonic_s >= until_s:
                raise Overloaded("this node is carrying out an erasure; try again shortly")
            yield sleep(_PURGE_LOOK_S)

    def _is_gone(self, id: str) -> bool:
        """Or a client whose last write has been erased would wait for it at every read."""
        return self.store.finished.may_have_taken(id) and all(
            it.in_sync for it in self.status().peers if it.state == "alive"
        )

    def _warden(self, caller: Caller) -> "Service":
        """The cluster's tokens are revoked in the default space, where no other admin reaches."""
        return self if caller.space else self.spaces.default.service

    def _is_current(self, caller: Caller, revoked: Restraints) -> bool:
        if caller.space is None:
            return caller.issued_ms > revoked.cluster_revoked_ms
        return caller.issued_ms > max(revoked.revoked_ms, self.tokens_after_ms)


def _has_expired(caller: Caller) -> bool:
    # By the true clock: an injected skew must not lock out whoever could end it.
    return time.time() * 1000 >= caller.expires_ms
