"""Who knows what, on one node."""

from itertools import count

import pytest

from gerede_node.local import until
from tests.support.records import outcomes, written_at

markers = count()


class Group:
    """A group of its own, whose facts are named after it."""

    def __init__(self, api, name):
        self.api, self.name = api, name

    def fact(self, fact):
        return f"{self.name} {fact}"

    def listen(self, agent, **fields):
        return self.api.write("listeners", {"source": agent, "group": self.name, **fields})[0]

    def announcement(self, source, fact, **fields):
        return {"source": source, "group": self.name, "fact": self.fact(fact), **fields}

    def announce(self, source, fact, **fields):
        return self.api.write("announcements", self.announcement(source, fact, **fields))[0]

    def ask(self, agent, fact, **query):
        return self.api.get("agents", agent, "knows", self.fact(fact), **query)

    def learns(self, agent, fact, **query):
        return self.ask(agent, fact, wait=30, **query)["knows"]

    def reason(self, agent, fact, **query):
        """Asked once a later announcement has been delivered, so that none is still on its way."""
        self.listen("witness")
        self.announce("crier", marker := f"marker {next(markers)}")
        assert self.learns("witness", marker)
        answer = self.ask(agent, fact, **query)
        assert answer["knows"] == (answer["reason"] is None)
        return answer["reason"]

    def bodies(self, agent):
        return {it["fact"]: it["body"] for it in self.api.items("agents", agent, "lineage")}


@pytest.fixture
def group(shared_api, request):
    return Group(shared_api, request.node.name)


def test_an_agent_knows_what_it_announced_absorbed_or_was_delivered(group):
    group.listen("listener")
    assert group.reason("listener", "f") == "not_announced"
    assert not group.api.get("facts", group.fact("f"))["everyone_knows"]
    announced = group.announce("builder", "f", body={"build": 42})
    [absorbed] = group.api.write("absorptions", {"source": "reader", "fact": group.fact("f")})
    assert group.reason("outsider", "f") == "not_listening"
    builder, reader, listener = (group.ask(it, "f") for it in ("builder", "reader", "listener"))
    assert (builder["since"], reader["since"], listener["from"]) == (announced, absorbed, "builder")
    delivery = group.api.get("records", listener["since"])
    assert (delivery["kind"], delivery["announcement"]) == ("delivery", announced)
    assert group.api.get("facts", group.fact("f")) == {
        "fact": group.fact("f"),
        "announced": True,
        "body": {"build": 42},
        "known_by": ["builder", "listener", "reader", "witness"],
        "from": "builder",
        "group": delivery["group"],
        "awaiting": [],
        "withheld": [],
        "missed": [],
        "everyone_knows": True,
    }


def test_the_default_group_is_das_man(shared_api):
    Group(shared_api, "das_man").listen("everyman")
    shared_api.write("announcements", {"source": "crier", "fact": "das_man news"})
    assert Group(shared_api, "das_man").learns("everyman", "news")


def test_earlier_announcements_are_due_only_with_catch_up(group):
    group.announce("builder", "old")
    group.listen("newcomer")
    assert group.reason("newcomer", "old") == "joined_later"
    group.listen("newcomer", catch_up=True)
    assert group.learns("newcomer", "old")


def test_an_announcement_that_arrives_after_the_agent_joined_is_due_whatever_its_id(group):
    group.listen("waiter")
    group.api.write("records", written_at(1, "announcement", group.announcement("afar", "f")))
    assert group.learns("waiter", "f")


def test_nothing_is_delivered_to_an_agent_that_listens_at_another_node(group):
    elsewhere = {"source": "remote", "group": group.name, "node": "n9"}
    group.api.write("records", written_at(2, "listener", elsewhere))
    group.announce("builder", "f")
    assert group.reason("remote", "f") == "awaiting_delivery"
    fact = group.api.get("facts", group.fact("f"))
    assert (fact["awaiting"], fact["everyone_knows"]) == (["remote"], False)
    group.listen("remote")
    assert group.learns("remote", "f")


def test_a_lineage_never_shows_a_body_that_did_not_reach_the_agent(group):
    group.listen("leaver")
    for body in ("first", "second"):
        group.announce("builder", "f", body=body)
    until(lambda: group.bodies("leaver") == {group.fact("f"): "second"}, "both deliveries")
    group.listen("leaver", listening=False)
    group.announce("builder", "f", body="third")
    group.announce("builder", "g")
    group.api.write("absorptions", {"source": "guesser", "fact": group.fact("f")})
    assert group.reason("leaver", "g") == "not_listening"
    bodies = [group.bodies(it)[group.fact("f")] for it in ("leaver", "builder", "guesser")]
    assert bodies == ["second", "third", None]


def test_from_counts_only_that_announcer(group):
    group.listen("deployer")
    group.announce("impostor", "f")
    assert group.reason("deployer", "f", **{"from": "builder"}) == "not_announced"
    group.announce("builder", "f")
    assert group.learns("deployer", "f", **{"from": "builder"})


def test_min_weight_withholds_a_fact_until_its_source_has_earned_it(group):
    group.listen("choosy", min_weight=0.6)
    group.listen("just", min_weight=0.5)
    group.announce("novice", "f")
    assert (group.reason("choosy", "f"), group.reason("just", "f")) == ("withheld", None)
    group.api.write("outcomes", outcomes("novice", 10))
    assert group.learns("choosy", "f")
    group.api.write("outcomes", outcomes("novice", 0, 100))
    group.announce("novice", "g")
    assert (group.reason("choosy", "f"), group.reason("choosy", "g")) == (None, "withheld")


def test_a_muted_agents_announcements_are_not_delivered(group):
    group.listen("hearer")
    group.api.write("mutes", {"source": "admin", "agent": "ranter"})
    group.announce("ranter", "f")
    assert group.reason("hearer", "f") == "withheld"
    group.api.write("mutes", {"source": "admin", "agent": "ranter", "muted": False})
    assert group.learns("hearer", "f")


@pytest.mark.parametrize(("cause", "reason"), [(0, "not_listening"), (1, "not_announced")])
def test_a_delivery_falls_with_its_listener_or_its_announcement(group, cause, reason):
    causes = group.listen(agent := f"forgets {cause}"), group.announce("builder", "f")
    assert group.learns(agent, "f")
    group.api.write("retractions", {"source": "admin", "target": causes[cause]})
    assert group.reason(agent, "f") == reason
    assert group.fact("f") not in group.bodies(agent)


def test_a_backlog_larger_than_a_batch_is_delivered_once(group):
    facts = [f"{n:04}" for n in range(2500)]
    group.api.write("announcements", [group.announcement("prolific", it) for it in facts])
    group.listen("student", catch_up=True)
    assert group.learns("student", facts[-1])
    deliveries = group.api.items("records", kind="delivery", source="student", limit=1000)
    assert [it["fact"] for it in deliveries] == list(map(group.fact, facts))


def test_an_inbox_hands_out_each_fact_once(group):
    def inbox(**query):
        page = group.api.get("agents", "owner", "lineage", **query)
        return [it["body"] for it in page["items"]], page["next"]

    group.listen("owner")
    cursor = inbox(wait=0)[1]
    for body in (1, 2):
        group.announce("builder", "f", body=body)
        bodies, cursor = inbox(wait=30, cursor=cursor)
        assert bodies == [body]
    assert inbox(wait=0, cursor=cursor)[0] == []
