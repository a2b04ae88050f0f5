"""Which deliveries a node writes, across arrivals in odd orders, crashes and imports."""

import json

from gerede.questions import answers, history
from gerede.questions.queries import Paged
from gerede.views import courier
from gerede.work import finish


def listen(agent="reader", **more):
    return {"kind": "listener", "source": agent, **more}


def announce(fact, **more):
    return {"kind": "announcement", "source": "crier", "fact": fact, **more}


def knows(desk, fact, agent="reader"):
    desk.deliver()
    answer = desk.ask(answers.knows, agent, fact)
    return answer.knows or answer.reason


def test_an_older_announcement_that_arrives_after_joining_is_due(open_desk):
    here, there = open_desk(), open_desk()
    there.write(announce("old"))
    here.now_ms += 1000
    here.write(announce("before"), listen())
    here.copy_from(there)
    assert (knows(here, "old"), knows(here, "before")) == (True, "joined_later")


def test_a_wiped_node_does_not_take_its_catch_up_for_an_order_of_arrival(open_desk):
    here, wiped = open_desk("n1"), open_desk("n1")
    here.write(announce("before"))
    here.write(listen())
    here.write(announce("after"))
    log = here.store.log
    for name in reversed(log.names(0, 1 << 48, 10)):
        wiped.commit([log.block(*name)])
    assert (knows(wiped, "before"), knows(wiped, "after")) == ("joined_later", True)


def test_only_the_node_where_an_agent_last_registered_delivers(open_desk):
    first, second = open_desk(), open_desk()
    first.write(listen())
    second.copy_from(first)
    second.write(announce("meanwhile"))
    assert knows(second, "meanwhile") == "awaiting_delivery"
    second.write(listen())
    first.copy_from(second)
    assert (knows(first, "meanwhile"), knows(second, "meanwhile")) == ("awaiting_delivery", True)


def test_deliveries_come_in_bounded_batches_and_none_is_lost_or_doubled(desk, monkeypatch):
    monkeypatch.setattr(courier, "MAX_BATCH", 7)
    agents, facts = [f"a{n}" for n in range(10)], [f"f{n}" for n in range(5)]
    desk.write(*map(listen, agents), *map(announce, facts))
    assert list(map(len, finish(desk.store.courier.owed()))) == [7, 3]
    desk.store.save()
    desk.restart()
    assert all(knows(desk, fact, agent) is True for fact in facts for agent in agents)
    assert desk.store.index.totals.records == 10 + 5 + 50


def test_what_was_withheld_is_delivered_once_the_announcer_is_trusted(desk):
    desk.write(listen(min_weight=0.7), announce("rumour"))
    assert knows(desk, "rumour") == "withheld"
    desk.write(*[{"kind": "outcome", "source": "judge", "agent": "crier", "score": 1}] * 20)
    assert knows(desk, "rumour") is True


def test_retracting_a_listener_takes_its_deliveries_back(desk):
    joined, _ = desk.write(listen(), announce("f"))
    assert knows(desk, "f") is True
    desk.write({"kind": "retraction", "source": "reader", "target": joined})
    assert knows(desk, "f") == "not_listening"


def test_an_inbox_waits_for_an_announcement_that_its_delivery_overtook(open_desk):
    home, third = open_desk(), open_desk()
    home.write(listen(), announce("f", body=1))
    home.deliver()
    listener, announcement, delivery = home.store.index.lines_after(0)
    third.receive(listener, delivery)
    page = third.ask(history.inbox, Paged(), "reader", third.now_ms)
    assert page.items == []
    third.receive(announcement)
    page = third.ask(history.inbox, Paged(cursor=page.next), "reader", third.now_ms)
    assert [item.fact for item in page.items] == ["f"]


def test_importing_an_export_record_by_record_makes_no_new_delivery(open_desk):
    old, new = open_desk("n1"), open_desk("n1")
    old.write(listen(), announce("heard"))
    old.deliver()
    old.write(listen(listening=False), announce("missed"))
    for lines in history.export(old.store.index):
        for line in lines:
            new.write(json.loads(line))
            new.deliver()
    assert new.store.index.digest == old.store.index.digest
