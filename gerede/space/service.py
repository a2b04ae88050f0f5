"""What a space's routes are served from, and the ways of reading that they share."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Any, TypeVar

from gerede.errors import NotYetHeld, Overloaded, Unauthenticated
from gerede.gossip.effects import Now
from gerede.index.versions import Tracked
from gerede.model.agents import Dossier
from gerede.records.roles import Caller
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
from gerede.work import Task, Work, done

T = TypeVar("T")

# Work that takes no longer than this is done whatever its `timeout`.
_LEAST_TIME_S = 0.002
_ADMIT_S = 5.0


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
    # Once set, nobody should wait any more.
    closing: bool = False
    # Whether the code for it has been loaded.
    can_recall: bool = False

    def is_admitted(self, caller: Caller) -> bool:
        """A quick look. If it says no, `admit` decides."""
        if caller.name is None:
            return True
        revoked_ms = self.store.revocations.get(caller.name)
        return revoked_ms is not None and caller.issued_ms > revoked_ms and not _has_expired(caller)

    def admit(self, caller: Caller) -> Task[None]:
        """A token may expire or be revoked, also while its request waits."""
        if (name := caller.name) is None or self.is_admitted(caller):
            return

        def revoked_ms(views: Views) -> Work[float]:
            found = (yield from views.folds.of(Dossier, name)).revoked_ms
            return -inf if found is None else found

        if _has_expired(caller):
            raise Unauthenticated("the token has expired")
        ask = self.read(lambda it: self.store.revocations.make(name, revoked_ms(it)), _ADMIT_S)
        if caller.issued_ms <= (yield from ask):
            raise Unauthenticated("the token has been revoked")

    def read(self, question: Callable[[Views], Work[T]], timeout_s: float = inf) -> Task[T]:
        """Raises `Overloaded` if the answer cannot be had within the time."""
        task, deadline_s = self.store.attempt(question, timeout_s), 0.0
        try:
            while True:
                yield next(task)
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
        """Waits until this node holds a record."""

        def holds(views: Views) -> Work[bool]:
            return done(views.index.holds([id]))

        timeout_s = call.query.timeout
        if not (yield from self.read(holds, timeout_s)) and not (
            yield from self.wait_for(call, holds, bool, timeout_s)
        ):
            raise NotYetHeld(f"record {id} has not reached this node")


def _has_expired(caller: Caller) -> bool:
    # By the true clock: an injected skew must not lock out whoever could end it.
    return time.time() * 1000 >= caller.expires_ms
