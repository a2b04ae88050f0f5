"""An erasure answers as a retraction does, revives nothing, and leaves the names usable."""

import json

import pytest

import gerede
from gerede.errors import Conflict, Invalid, NotFound
from tests.cli.conftest import terminal  # noqa: F401
from tests.files.story import tell
from tests.security.callers import Guarded
from tests.support.loads import vote

ANSWERS = "claims trust facts cases/quiz cases/quiz/q1 facts/built runs policy case-types"


@pytest.mark.parametrize(
    ("named", "takes"),
    [
        ({"claim": "db"}, lambda it: it.get("claim") == "db"),
        ({"fact": "built"}, lambda it: it.get("fact") == "built"),
        ({"type": "quiz", "case": "q1"}, lambda it: it.get("case") == "q1"),
        ({"agent": "bob"}, lambda it: "bob" in map(it.get, ("source", "agent", "opponent"))),
    ],
    ids=["claim", "fact", "case", "agent"],
)
def test_answers_are_as_after_a_retraction_and_the_preview_counts_what_goes(
    shared_api, request, named, takes
):
    names = [f"{it}-{request.node.callspec.id}" for it in ("erased", "retracted")]
    for name in names:
        shared_api.post("spaces", {"name": name})
    erased, retracted = map(shared_api.within, names)
    tell(erased)
    records = [json.loads(it) for it in erased.bytes("export").splitlines()]
    retracted.write("records", records)
    going = [it["id"] for it in records if takes(it)]
    assert sum(erased.get("erasures", "preview", **named)["erased"].values()) == len(going)

    erased.write("erasures", {"source": "judge", **named})
    retracted.write("retractions", [{"source": "judge", "target": it} for it in going])
    for path in ANSWERS.split():
        assert erased.get(*path.split("/")) == retracted.get(*path.split("/")), path
    left = {json.loads(it)["id"] for it in erased.bytes("export").splitlines()}
    assert sorted({it["id"] for it in records} - left) == sorted(going)
    # As from an old export.
    erased.write("records", records)
    assert {json.loads(it)["id"] for it in erased.bytes("export").splitlines()} == left


def test_an_erased_agent_stays_revoked_and_muted(tmp_path):
    with Guarded(tmp_path) as cluster:
        [admin], eve = cluster.apis, cluster.caller("eve")
        [slip] = admin.write("opinions", vote(source="bob"))
        boss = cluster.caller("boss", "admin")
        ids = boss.write("revocations", {"agent": "eve"}) + boss.write("mutes", {"agent": "eve"})
        ids += boss.write("retractions", {"target": slip})
        admin.write("erasures", [{"agent": "eve"}, {"agent": "boss"}])
        admin.write("erasures", [{"target": it} for it in ids])
        assert b"eve" not in admin.bytes("export")
        assert eve.request("GET", "/v1/claims").detail == "the token has been revoked"
        admin.write("opinions", vote(source="eve"))
        assert admin.get("trust", "eve")["muted"]
        assert admin.get("claims", "c")["probability"] == 0.5
        admin.write("mutes", {"agent": "eve", "muted": False})
        assert admin.get("claims", "c")["probability"] > 0.5


def test_a_program_erases_from_a_space_of_its_own_directory(tmp_path):
    with gerede.open(tmp_path, source="ann") as memory:
        memory.create_space("red")
    with gerede.open(tmp_path, source="ann", space="red") as red:
        leak = red.remember("The password is swordfish", key="once")
        assert red.preview_erasure(leak).erased == {"memory": 1}
        erasure = red.erase(leak)
        assert list(red.erased(erasure).values()) == [True]
        assert list(red.recall("password")) == []
        with pytest.raises(Conflict, match="has been erased"):
            red.remember("The password is swordfish", key="once")
        with pytest.raises(Invalid, match="cannot be brought back"):
            red.retract(erasure)
        with pytest.raises(Invalid, match="give one of"):
            red.erase(agent="ann", claim="c")
        red.erase(agent="ann")
        red.remember("The name can be used again")
        assert [it.sources for it in red.recall("name")] == [["ann"]]


def test_the_command_shows_asks_and_reports_on_each_node(start_cluster, terminal):  # noqa: F811
    cluster = start_cluster(2)
    cluster.mesh()
    (api, other), run = cluster.apis, terminal(cluster.nodes[0].url, GEREDE_SPACE="red")
    terminal(api.node.url)("spaces create red")
    assert run("spaces").split() == ["default", "red"]
    id = run("say db yes --note swordfish --as ann --copies 2").strip()
    shown = run(f"erase {id}", code=1)
    assert "1 opinion" in shown
    assert "swordfish" in shown
    assert api.within("red").get("claims", "db")["opinions"] == 1

    other.node.stop()
    report = run(f"erase {id} --yes", code=1).splitlines()
    assert [it.split(None, 1) for it in report[-3:-1]] == [
        ["n1", "finished"],
        ["n2", "does not answer"],
    ]
    other.node.start()
    assert json.loads(run(f"erase {report[-5]} --json"))["finished"] == {"n1": True, "n2": True}
    assert other.within("red").get("claims", "db")["opinions"] == 0
    run("spaces delete red", code=1)
    terminal(api.node.url)("spaces delete red --yes")
    assert "there is no space 'red'" in run("claims", code=4)


def test_a_client_whose_last_write_is_erased_still_reads_at_another_node(start_cluster):
    cluster = start_cluster(2)
    cluster.mesh()
    with gerede.Client([it.url for it in cluster.nodes], source="ann", copies=2) as ann:
        ann.say("db", True)
        cluster.apis[1].write("erasures", {"source": "ops", "claim": "db"})
        cluster.nodes[0].stop()
        assert ann.claim("db").opinions == 0


def test_a_name_that_only_looks_erased_is_copied_as_any_other(start_cluster):
    cluster = start_cluster(2)
    cluster.mesh()
    assert cluster.apis[0].post("opinions", vote(source="erased-notes"), copies=2).status == 201


def test_a_node_that_is_cut_off_is_not_said_to_have_finished(start_cluster):
    cluster = start_cluster(2)
    cluster.mesh()
    cluster.partition(["n1"], ["n2"])
    with gerede.Client(cluster.nodes[0].url, source="ops") as ops:
        erasure = ops.erase(claim="db")
        cluster.apis[1].write("erasures", {"source": "ops", "claim": "a later one"})
        assert ops.erased(erasure) == {"n1": True, "n2": False}


def test_a_stream_goes_on_through_an_erasure_and_ends_with_its_space(api):
    api.post("spaces", {"name": "red"})
    with gerede.Client(api.node.url, source="ann", space="red", patience=1) as ann:
        cursor, leak = ann.cursor(), ann.say("leak", True)
        events = ann.events(cursor=cursor, kinds=["opinion"])
        assert next(events).data["id"] == leak
        ann.erase(leak)
        later = ann.say("later", True)
        assert next(events).data["id"] == later
        assert next(ann.events(cursor=cursor, kinds=["opinion"])).data["id"] == later
        ann.delete_space("red")
        with pytest.raises(NotFound, match="no space"):
            next(events)
