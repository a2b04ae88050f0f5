"""What is erased leaves every file of every node."""

import shutil
import signal

import msgspec

from gerede.records.kinds import KIND_NAMES
from gerede_node.local import until
from tests.support.loads import assert_whole, vote
from tests.support.machines import files_with

MARK = "zq7xk9vw3j"
ANN, BOB, EVE, TYPE, SLOT, CLAIM, FACT, GROUP = (f"{it}-{MARK}" for it in "abetscfg")
TEXT = f"the password is {MARK}"


def marked_records():
    case, topic = {"type": TYPE, "case": MARK}, {"topic": MARK}
    slots = {SLOT: {"mode": "fused"}, "state": {"values": [MARK]}}
    call = {"run": MARK, "tool": MARK, "args": {MARK: TEXT}, "result": TEXT, "error": TEXT}
    records = [
        {"kind": "case_type", "name": TYPE, "slots": slots},
        {"kind": "policy", "window": 7},
        {"kind": "opinion", "claim": CLAIM, "vote": True, **topic},
        {"kind": "memory", "text": TEXT, "run": MARK, **topic},
        {"kind": "outcome", "source": "judge", "agent": BOB, "opponent": ANN, "score": 1},
        {"kind": "profile", "source": "judge", "agent": BOB, "prompt": f"Never say {MARK}"},
        {"kind": "entry", "text": TEXT, "action": MARK, "run": MARK},
        {"kind": "entry", "source": "judge", "agent": BOB, **call},
        {"kind": "row", "source": "plain", **case, "slot": SLOT, "value": {MARK: TEXT}, **topic},
        {"kind": "alias", **case, "slot": SLOT, "value": TEXT, "same_as": MARK},
        {"kind": "resolution", "source": "judge", **case, "slot": SLOT, "truth": TEXT},
        {"kind": "closing", **case},
        {"kind": "opinion", "source": "plain", "claim": CLAIM, "vote": False},
        {"kind": "listener", "source": BOB, "group": GROUP},
        {"kind": "announcement", "fact": FACT, "group": GROUP, "body": {MARK: TEXT}},
        {"kind": "absorption", "source": "plain", "fact": FACT},
        {"kind": "mute", "source": "judge", "agent": EVE},
        {"kind": "revocation", "source": "judge", "agent": EVE},
    ]
    for n in range(25):
        place = {"type": TYPE, "case": f"{MARK}-{n}", "slot": SLOT}
        for source, right in ((ANN, n % 9 > 0), (BOB, n % 3 > 0)):
            said = {"source": source, **topic}
            records.append({"kind": "row", "value": f"{MARK}{(n + right) % 2}", **place, **said})
            records.append({"kind": "opinion", "claim": f"lesson {n}", "vote": right, **said})
        records.append({"kind": "resolution", "truth": f"{MARK}{(n + 1) % 2}", **place})
        records.append({"kind": "resolution", "claim": f"lesson {n}", "truth": True})
    return [{"source": ANN, "note": TEXT, "key": f"{MARK}{n}"} | it for n, it in enumerate(records)]


def test_marked_text_leaves_three_nodes_of_which_one_was_down_and_one_restored(
    start_cluster, model_folder
):
    cluster = start_cluster(3, options=["--model", model_folder])
    cluster.mesh()
    api, (_, down, restored) = cluster.apis[0], cluster.nodes
    [kept] = api.write("opinions", vote("kept", note="stays"))
    definition, *_ = api.write("records", marked_records())
    api.get("agents", BOB, "knows", FACT, wait=60)
    [delivery] = api.items("records", kind="delivery")
    api.write("receipts", {"source": BOB, "deliveries": [delivery["id"]], "note": TEXT})
    api.write("retractions", {"source": ANN, "target": kept, "note": TEXT})
    api.write("erasures", {"source": ANN, "claim": "nothing", "note": TEXT})
    assert len(api.post("learn", {}).json()["fits"]) == 2
    held = [msgspec.json.decode(it) for it in api.bytes("export").splitlines()]
    assert {it["kind"] for it in held} == set(KIND_NAMES.values()) - {"expiry"}
    cluster.converge()
    for each in cluster.apis:
        assert each.get("search", q=MARK)["items"]
        assert MARK in each.get("recall", q="what is the password?")["prompt"]
        assert files_with(each.node.data, MARK)
    backup = cluster.apis[2].bytes("backup")
    down.stop(signal.SIGKILL)

    # A type that is in force would keep its effect, and so its names.
    api.write("retractions", {"source": "admin", "target": definition})
    erasures = [{"agent": it} for it in (ANN, BOB, EVE)] + [{"target": definition}]
    erasures += [{"claim": CLAIM}, {"fact": FACT}, {"type": TYPE, "case": MARK}]
    api.write("erasures", [{"source": "admin"} | it for it in erasures], timeout=60)
    needles = [MARK[2:], *(it["piece"][:40] for it in held if it["kind"] == "fit")]
    assert files_with(api.node.data, *needles) == set()
    restored.stop()
    shutil.rmtree(restored.data)
    restored.data.mkdir()
    (restored.data / "records.db").write_bytes(backup)
    down.start()
    restored.start()

    until(lambda: not files_with(cluster.directory, *needles), "the text to go", 60)
    assert_whole(cluster)
    assert files_with(cluster.directory, *needles) == set()
    for each in cluster.apis:
        assert each.get("claims", "kept")["opinions"] == 0
        assert each.get("records", kept)["note"] == "stays"
        assert each.get("trust", EVE)["muted"]
        assert each.get("policy")["window"] == 7
        assert MARK not in each.get("recall", q="what is the password?")["prompt"]


def test_a_deleted_space_leaves_a_node_that_was_down_and_one_that_is_restored(cluster):
    api, (_, down, restored) = cluster.apis[0], cluster.nodes
    for name in (MARK, "other"):
        assert api.post("spaces", {"name": name}).status == 201
        api.within(name).write("memories", {"source": "a", "text": name}, copies=3, timeout=60)
    backup = cluster.apis[2].bytes("backup")
    down.stop(signal.SIGKILL)
    restored.stop()
    assert api.request("DELETE", f"/v1/spaces/{MARK}").status == 200
    api.node.stop()
    shutil.rmtree(restored.data)
    restored.data.mkdir()
    (restored.data / "records.db").write_bytes(backup)
    restored.start()
    for name in (MARK, "other"):
        assert [it["text"] for it in cluster.apis[2].within(name).items("records")] == [name]
    api.node.start()
    down.start()

    def is_gone():
        return not any(
            files_with(it.data, MARK) or [*it.data.rglob(f"*{MARK}*")] for it in cluster.nodes
        )

    until(is_gone, "the space to go", 60)
    for each in cluster.apis:
        assert [it["name"] for it in each.items("spaces")] == ["default", "other"]
        assert len(each.within("other").items("records")) == 1
