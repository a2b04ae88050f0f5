"""Callers take turns at the writer."""

from contextlib import closing
from random import Random
from unittest.mock import Mock

import pytest

from gerede.errors import Overloaded
from gerede.gossip.effects import Now
from gerede.records.kinds import Opinion
from gerede.records.roles import Caller, Role
from gerede.space import Host, draft
from gerede.work import Blocking
from tests.support.stores import NOW_MS

GREEDY, MODEST = Caller("greedy", Role.AGENT), Caller("modest", Role.AGENT)


def test_a_long_queue_of_writes_neither_refuses_nor_delays_another_caller(tmp_path, monkeypatch):
    monkeypatch.setattr(draft, "_FULL_RECORDS", 1)
    now_s = 0.0
    with closing(Host(tmp_path, None, Mock(), lambda: Now(now_s, NOW_MS), Random(0))) as host:
        writer = host.default.service.writer
        writes = [
            writer.write([Opinion(source=caller.name, claim="c", vote=True)], caller)
            for caller in [GREEDY] * 20 + [MODEST]
        ]
        answers = [next(it).bell for it in writes[:-1]]
        now_s += 5
        with pytest.raises(Overloaded):
            writer.check_room(GREEDY)
        writer.check_room(MODEST)
        answered, running = next(writes[-1]).bell, writer.run(lambda _: None)
        while not answered.rung:
            if isinstance(step := next(running), Blocking):
                step.run()
        assert sum(it.rung for it in answers) <= 2
