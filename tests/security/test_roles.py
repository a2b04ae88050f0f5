"""What a token may say, and about whom."""

import pytest

from tests.security.callers import TOKENS_ON, token
from tests.support.nodes import Api, path

VOTE = {"kind": "opinion", "claim": "roles", "vote": True}
CASE = {"type": "roles", "case": "1"}
PATHS = {"entry": "entries", "policy": "policies", "case_type": "case-types", "delivery": "records"}
AN_ID = "01J00000000000000000000000"

# The caller is always "me".
FORBIDDEN_BELOW_ADMIN = {
    "an opinion as another": VOTE | {"source": "other"},
    "an opinion as a near namesake": VOTE | {"source": "Me"},
    "a row as another": {"kind": "row", "source": "other", **CASE, "slot": "s", "value": 1},
    "an announcement as another": {"kind": "announcement", "source": "other", "fact": "f"},
    "another's entry": {"kind": "entry", "agent": "other", "text": "again again again"},
    "another's listening": {"kind": "listener", "agent": "other", "listening": False},
    "another's absorption": {"kind": "absorption", "agent": "other", "fact": "f"},
    "its own score": {"kind": "outcome", "agent": "me", "score": 1},
    "its opponent's score": {"kind": "outcome", "agent": "other", "opponent": "me", "score": 0},
    "its own score as another": {"kind": "outcome", "source": "other", "agent": "me", "score": 1},
    "its own profile": {"kind": "profile", "agent": "me", "directives": 99},
    "a policy": {"kind": "policy", "max_weight": 1},
    "a case type": {"kind": "case_type", "name": "roles", "slots": {"s": {}}},
    "its own unmuting": {"kind": "mute", "agent": "me", "muted": False},
    "a revocation": {"kind": "revocation", "agent": "root"},
    "a record with an id": VOTE | {"id": AN_ID, "source": "me", "at": "2024-01-01T00:00:00Z"},
}
FORBIDDEN_TO_AGENTS = {
    "another's score": {"kind": "outcome", "agent": "other", "score": 0},
    "a claim's resolution": {"kind": "resolution", "claim": "roles", "truth": True},
    "a slot's resolution": {"kind": "resolution", **CASE, "slot": "s", "truth": 1},
    "another's profile": {"kind": "profile", "agent": "other", "directives": 0},
    "a closing": {"kind": "closing", **CASE},
}
FORBIDDEN = [
    pytest.param(role, record, id=f"{role}: {what}")
    for role, table in [
        ("agent", FORBIDDEN_BELOW_ADMIN | FORBIDDEN_TO_AGENTS),
        ("judge", FORBIDDEN_BELOW_ADMIN),
    ]
    for what, record in table.items()
]


def assert_refused(cluster, api, record, status=403):
    """Alone, in a mixed array and by way of another node; and nothing is stored."""
    cluster.converge()
    before = [it.get("status")["digest"] for it in cluster.apis]
    own_path = "records" if "id" in record else PATHS.get(record["kind"], f"{record['kind']}s")
    assert api.post(own_path, record).status == status
    mixed = api.post("records", [VOTE, record, VOTE])
    assert (mixed.status, mixed.detail[:8]) == (status, "record 1")
    for node, expected in (("n1", status), ("n2", 422)):
        relayed = api.request("POST", path("records"), [VOTE, record], {"Gerede-Node": node})
        assert relayed.status == expected
    assert [it.get("status")["digest"] for it in cluster.apis] == before


@pytest.mark.parametrize(("role", "record"), FORBIDDEN)
def test_forbidden_records(guarded, role, record):
    assert_refused(guarded, guarded.caller("me", role), record)


@pytest.mark.parametrize(
    "record",
    [
        VOTE | {"evidence": [10**9, 0]},
        {"kind": "entry", "text": "dull", "richness": 100},
        {"kind": "listener", "node": "n2"},
        {"kind": "delivery", "fact": "f", "group": "g", "announcement": AN_ID, "listener": AN_ID},
    ],
    ids=lambda record: record["kind"],
)
def test_an_agent_cannot_set_what_the_node_works_out(guarded, record):
    assert_refused(guarded, guarded.caller("me"), record, 422)


def test_a_token_supplies_the_source_and_an_admin_may_give_any(guarded):
    admin = guarded.apis[0]
    ids = guarded.caller("zo\u00eb").write("records", [VOTE, VOTE | {"source": "zoe\u0308"}])
    ids += admin.write("records", [VOTE, VOTE | {"source": "other"}])
    assert [admin.get("records", id)["source"] for id in ids] == ["zoë", "zoë", "root", "other"]


def test_an_agent_retracts_only_what_it_wrote_and_may_write(guarded):
    agent, admin = guarded.caller("retractor"), guarded.apis[0]
    out_of_reach = [
        *guarded.caller("other").write("records", VOTE),
        *admin.write("outcomes", {"agent": "retractor", "score": 0}),
        *admin.write("mutes", {"source": "retractor", "agent": "retractor"}),
        *guarded.caller("retractor", "judge").write("outcomes", {"agent": "other", "score": 1}),
    ]
    for id in out_of_reach:
        assert_refused(guarded, agent, {"kind": "retraction", "target": id})
    (own,) = agent.write("opinions", {"claim": "retracted", "vote": True})
    agent.write("retractions", {"target": own})
    assert agent.get("claims", "retracted")["opinions"] == 0


def test_a_judge_cannot_overrule_its_own_loss(guarded):
    loser = guarded.caller("loser", "judge")
    loser.write("opinions", {"claim": "lost", "vote": True})
    guarded.caller("referee", "judge").write("resolutions", {"claim": "lost", "truth": False})
    assert_refused(guarded, loser, {"kind": "resolution", "claim": "lost", "truth": True})


def test_a_judge_gains_nothing_by_resolving_its_own_opinion(guarded):
    judge = guarded.caller("sure", "judge")
    judge.write("opinions", {"claim": "sure", "vote": True})
    judge.write("resolutions", {"claim": "sure", "truth": True})
    assert judge.get("trust", "sure")["rating"]["outcomes"] == 0


def test_a_node_without_tokens_lends_no_rights_on_a_peer_with_them(start_cluster):
    cluster = start_cluster(1)
    strict = cluster.add()
    strict.options += TOKENS_ON
    strict.start()
    cluster.token = token(cluster, "root", "admin")
    cluster.mesh()
    for credentials, status in [(None, 401), (token(cluster, "me"), 403), (cluster.token, 200)]:
        api = Api(cluster.nodes[0], credentials)
        assert api.request("PUT", path("faults"), {}, {"Gerede-Node": "n2"}).status == status
