"""Callers take turns at the writer."""

from contextlib import closing
from itertools import islice
from random import Random
from unittest.mock import Mock

import pytest

from gerede.errors import Overloaded
from gerede.gossip.effects import Now
from gerede.records.blocks import seal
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


def test_the_word_index_waits_while_a_long_read_goes_on(tmp_path):
    with closing(Host(tmp_path, None, Mock(), lambda: Now(0.0, NOW_MS), Random(0))) as host:
        service = host.default.service
        said = b'{"kind":"memory","id":"%026d","source":"s","at":"2026-01-01T00:00:00Z","text":"x"}'
        service.store.append([seal(NOW_MS, [said % n for n in range(1000)], Random(0))], [])
        passages, tidying = service.store.views.passages, host.default._chores.tidy()
        reading = service.read(lambda _: (None for _ in range(1000)))
        for _ in range(20):
            list(islice(reading, 10))
            next(tidying)
        assert passages.through < 300
        list(islice(tidying, 20))
        assert passages.through == 1000
