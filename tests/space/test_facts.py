"""A body has a source, and `everyone_knows` only if everyone does."""

import pytest

from gerede.questions import answers
from gerede.questions.queries import FactQuery
from gerede.records.blocks import encode


def listen(agent, **more):
    return {"kind": "listener", "source": agent, **more}


def announce(source, body, **more):
    return {"kind": "announcement", "source": source, "fact": "f", "body": body, **more}


def fact(desk, **query):
    return desk.ask(answers.fact, "f", FactQuery(**query))


@pytest.mark.parametrize("group", ["das_man", "other"])
def test_a_muted_agent_changes_nothing(desk, group):
    desk.write(listen("ear"), listen("far", group="other"), announce("builder", 1))
    desk.write({"kind": "mute", "source": "ops", "agent": "mallory"})
    desk.deliver()
    before = encode(fact(desk))
    desk.write(announce("mallory", 2, group=group))
    desk.deliver()
    assert encode(fact(desk)) == before and fact(desk).everyone_knows
    theirs = fact(desk, announcer="mallory")
    assert (theirs.announced, theirs.everyone_knows, len(theirs.withheld)) == (False, False, 1)


def test_a_body_names_its_source_and_can_be_asked_for_by_source_and_group(desk):
    desk.write(listen("ear"), announce("builder", 1), announce("stranger", 2, group="other"))
    desk.deliver()

    def shown(**query):
        answer = fact(desk, **query)
        return bytes(answer.body), answer.source, answer.group, answer.everyone_knows

    assert shown() == (b"2", "stranger", "other", False)
    assert (
        shown(announcer="builder") == shown(group="das_man") == (b"1", "builder", "das_man", True)
    )
    assert shown(announcer="builder", group="other") == (b"null", None, None, False)
    desk.write(announce("tester", 3))
    desk.deliver()
    item = desk.ask(answers.lineage_item, "ear", "f")
    assert (item.source, bytes(item.body), item.body_from) == ("builder", b"3", "tester")


@pytest.mark.parametrize(("body", "awaiting"), [(1, []), (2, ["ear"])])
def test_a_listener_that_is_cut_off_awaits_a_new_body(open_desk, body, awaiting):
    here, there = open_desk(), open_desk()
    there.write(listen("ear"), announce("builder", 1))
    there.deliver()
    here.copy_from(there)
    here.write(announce("builder", body))
    assert (fact(here).awaiting, fact(here).everyone_knows) == (awaiting, not awaiting)
    there.copy_from(here)
    there.deliver()
    assert fact(there).everyone_knows


def test_nobody_is_not_everyone_and_nor_are_those_who_were_there_in_time(desk):
    desk.write(listen("choosy", min_weight=0.9, group="picky"), announce("builder", 1))
    assert not fact(desk).everyone_knows
    desk.write(announce("builder", 1, group="picky"), listen("late"))
    desk.deliver()
    answer = fact(desk)
    assert (answer.withheld, answer.missed, answer.everyone_knows) == (["choosy"], ["late"], False)
    desk.write(listen("choosy", listening=False, group="picky"))
    desk.write({"kind": "absorption", "source": "late", "fact": "f"})
    assert fact(desk).everyone_knows
