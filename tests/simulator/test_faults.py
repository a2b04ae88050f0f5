"""Faults that need exact timing or an exact order, which only a simulation gives."""

import json

import pytest
from ulid import ULID

from gerede.gossip import reconcile
from gerede.gossip.mesh import MAX_PEERS, SILENCE_S, WANTED_PEERS
from gerede.simulator import steps
from gerede.simulator.network import Weather
from gerede.simulator.process import ROUTER, START_MS
from gerede.work import finish

YEAR_MS = 365 * 24 * 3600 * 1000
LOCK = {"kind": "case_type", "source": "admin", "name": "lock", "slots": {"owner": {}}}


def vote(claim="up", source="scout"):
    return {"kind": "opinion", "source": source, "claim": claim, "vote": True}


def owner(value, case="deploy"):
    slot = {"type": "lock", "case": case, "slot": "owner"}
    return {"kind": "row", "source": "scout", **slot, "value": value}


def write(world, node, records):
    request = world.write(node, records)
    world.scheduler.run_until(request.is_over, 5)
    return request.ids


def agreed(world, path):
    world.settle()
    (belief,) = world.beliefs(path)
    return belief.answer


def links(world, node):
    return list(world.running[node].replica.mesh.links)


def owner_of(world):
    return agreed(world, "cases/lock/deploy")["slots"]["owner"]["value"]


@pytest.mark.parametrize("seed", range(20))
def test_nodes_that_dial_each_other_at_once_keep_one_link(start_world, seed):
    world = start_world(2, seed)
    for node in ("n1", "n2"):
        world.stop(node, orderly=True)
    before = world.network.connections
    for node in ("n1", "n2"):
        world.start(node)
    world.scheduler.run(0.05)
    assert len(links(world, "n1")) == len(links(world, "n2")) == 2
    world.scheduler.run(10)
    assert len(links(world, "n1")) == len(links(world, "n2")) == 1
    assert world.network.connections == before + 2
    write(world, "n1", vote())
    assert agreed(world, "claims/up")["opinions"] == 1


def test_a_dead_link_does_not_block_a_new_one(start_world, monkeypatch):
    world = start_world(2)
    world.scheduler.run(3)
    (dead,) = links(world, "n1")
    monkeypatch.setattr(world.network, "_reset", lambda *_: None)
    world.stop("n2")
    world.start("n2")
    world.scheduler.run(0.05)
    write(world, "n1", vote())
    assert agreed(world, "claims/up")["opinions"] == 1
    assert dead in links(world, "n1")
    world.scheduler.run(SILENCE_S)
    assert len(links(world, "n1")) == 1 and dead not in links(world, "n1")
    assert agreed(world, "status")["clashes"] == []


def test_a_node_serves_before_its_seeds_are_up(start_world):
    world = start_world(1)
    world.stop("n1")
    world.add("n2")
    assert write(world, "n2", vote())
    world.scheduler.run(60)
    world.start("n1")
    assert agreed(world, "claims/up")["opinions"] == 1


@pytest.mark.parametrize("push", [True, False])
def test_blocks_whose_commit_failed_are_stored_when_offered_again(start_world, push):
    world = start_world(2, push=push)
    world.machines["n2"].failing_commits = 3
    write(world, "n1", vote())
    assert agreed(world, "claims/up")["opinions"] == 1
    assert world.machines["n2"].failing_commits == 0


def test_a_write_whose_commit_failed_leaves_no_trace(start_world):
    world = start_world()
    world.machines["n1"].failing_commits = 1
    assert write(world, "n1", vote(source="first")) is None
    assert write(world, "n1", vote(source="second"))
    assert [it["source"] for it in agreed(world, "records")["items"]] == ["second"]


@pytest.mark.parametrize(("phase", "kept"), [("stage", 0), ("commit", 2), ("publish", 2)])
def test_a_crash_in_mid_write_keeps_all_of_it_or_none(start_world, phase, kept):
    world = start_world()
    write(world, "n1", vote("earlier"))
    world.set_trap("n1", phase)
    assert write(world, "n1", [vote(source="a"), vote(source="b")]) is None
    world.start("n1")
    assert agreed(world, "claims/up")["opinions"] == kept
    assert agreed(world, "claims/earlier")["opinions"] == 1


def test_a_clock_a_year_ahead_drags_no_other_and_is_reported(start_world):
    world = start_world()
    world.machines["n1"].skew_ms = YEAR_MS
    write(world, "n1", [LOCK, owner("n1")])
    world.scheduler.run(2)
    skews = {peer.node: peer.clock_skew_ms for peer in world.running["n2"].replica.peers()}
    assert skews == pytest.approx({"n1": YEAR_MS, "n3": 0}, abs=10)
    world.machines["n1"].skew_ms = 0
    write(world, "n2", owner("n2"))
    assert owner_of(world) == "n2"
    for node in world.running:
        (id,) = write(world, node, owner(node, case="another"))
        assert ULID.from_str(id).milliseconds < START_MS + 60_000


@pytest.mark.parametrize("step_ms", [1, 3_600_000, 10 * YEAR_MS])
def test_ids_rise_across_a_restart_with_the_clock_set_back(start_world, step_ms):
    world = start_world()
    ids = write(world, "n1", [LOCK, *map(owner, range(1500))])
    world.stop("n1").skew_ms = -step_ms
    world.start("n1")
    ids += write(world, "n1", [owner("nearly"), owner("last")])
    assert ids[1:] == sorted(set(ids[1:]))
    assert owner_of(world) == "last"


def test_writes_of_one_instant_are_settled_alike_in_either_order(start_world):
    world = start_world(2)
    write(world, "n1", LOCK)
    world.settle()
    requests = {node: world.write(node, owner(node)) for node in world.running}
    winner = owner_of(world)
    assert len({ULID.from_str(it.ids[0]).milliseconds for it in requests.values()}) == 1
    assert winner == max(requests, key=lambda node: requests[node].ids)


def test_two_bodies_under_one_id_are_settled_alike_in_either_order(start_world):
    world = start_world(2)
    write(world, "n1", LOCK)
    steps.Partition([["n1"]]).play(world)
    stamps = {"id": str(ULID.from_timestamp(START_MS)), "at": "2030-01-01T00:00:00Z"}
    write(world, "n1", owner("b") | stamps)
    write(world, "n2", owner("a") | stamps)
    world.heal()
    assert owner_of(world) == "a"
    assert agreed(world, "cases/lock/deploy")["rows"] == 1


def test_a_long_partition_heals_though_each_side_has_all_the_links_it_wants(start_world):
    world = start_world(2 * (WANTED_PEERS + 2))
    nodes = list(world.running)
    steps.Partition([nodes[::2]]).play(world)
    write(world, "n1", vote(source="a"))
    write(world, "n2", vote(source="b"))
    world.scheduler.run(60)
    assert all(len(links(world, node)) >= WANTED_PEERS for node in nodes)
    assert [it.answer["opinions"] for it in world.beliefs("claims/up")] == [1, 1]
    world.heal()
    assert agreed(world, "claims/up")["opinions"] == 2


def test_a_large_lossy_cluster_converges_without_push_on_bounded_links(start_world):
    world = start_world(40, push=False)
    world.network.weather = Weather(loss=0.3)
    write(world, "n40", vote())
    # Passing it along one node at a time would take 39.
    assert world.settle().rounds < 20
    assert max(len(it.replica.mesh.peers()) for it in world.running.values()) <= MAX_PEERS + 3


@pytest.mark.parametrize("pauses", range(1, 5))
def test_a_read_survives_a_new_policy_at_any_pause(start_world, pauses):
    world = start_world(1)
    outcome = {"kind": "outcome", "source": "judge", "agent": "scout", "score": 1}
    write(world, "n1", [outcome | {"at": f"2029-01-0{day}T00:00:00Z"} for day in range(1, 7)])
    read = world.running["n1"].space().serve(ROUTER.call("GET", "/v1/trust/scout/derivations"))
    for _ in range(pauses):
        next(read)
    write(world, "n1", {"kind": "policy", "source": "admin", "period_seconds": 1})
    starts = [it["start"] for it in json.loads(finish(read).body)["items"]]
    assert {start[:9] for start in starts} == {"2029-01-0"}


@pytest.mark.parametrize("refused", [True, False])
def test_an_import_beside_a_listener_does_not_change_what_that_is_owed(start_world, refused):
    world = start_world(2)
    steps.Partition([["n1"]]).play(world)
    write(world, "n2", {"kind": "announcement", "source": "crier", "fact": "old"})
    stamps = {"id": str(ULID.from_timestamp(START_MS)), "at": "2030-01-01T00:00:00Z"}
    imported = world.write("n1", [vote() | stamps, *[owner("nobody")] * refused])
    write(world, "n1", {"kind": "listener", "source": "ear"})
    world.heal()
    assert agreed(world, "agents/ear/knows/old")["knows"]
    assert (imported.ids is None) == refused


@pytest.mark.parametrize("seed", range(5))
def test_a_wiped_node_does_not_act_on_half_a_history(start_world, monkeypatch, seed):
    monkeypatch.setattr(reconcile, "REPLY_BYTES", 200)
    world = start_world(2, seed)
    write(world, "n2", {"kind": "listener", "source": "ear"})
    for number in range(40):
        write(world, "n1", vote(f"c{number}"))
    write(world, "n1", {"kind": "mute", "source": "ops", "agent": "mallory"})
    world.settle()
    world.wipe("n2")
    for number in range(40):
        write(world, "n1", {"kind": "announcement", "source": "mallory", "fact": f"evil{number}"})
    write(world, "n1", {"kind": "announcement", "source": "builder", "fact": "good"})
    assert [it["fact"] for it in agreed(world, "agents/ear/lineage")["items"]] == ["good"]


def test_a_wiped_node_that_is_cut_off_still_delivers(start_world):
    world = start_world(2)
    steps.Partition([["n1"]]).play(world)
    world.wipe("n2")
    write(world, "n2", {"kind": "listener", "source": "ear"})
    write(world, "n2", {"kind": "announcement", "source": "builder", "fact": "good"})
    world.scheduler.run(3)
    assert world.beliefs("agents/ear/knows/good", ["n2"])[0].answer["knows"]
