"""Nodes find their own cluster wherever it goes, and no other."""

import signal
import sys
from contextlib import suppress

import pytest

from gerede_node.local import until
from tests.support.loads import assert_whole, vote
from tests.support.machines import HostedCluster, logged
from tests.support.namespaces import Network
from tests.support.needs import needs_namespaces
from tests.support.peers import MockPeer


def publish(network, **hosts):
    """Points each node's name at a host. All hosts share one table."""
    table = "".join(f"{network[host].address} {name}\n" for name, host in hosts.items())
    network["a"].run("tee", "/etc/hosts", input=table)


@needs_namespaces
def test_every_node_moves_to_a_new_address_under_its_old_name(tmp_path):
    with Network("a", "b", "c", "d") as network:
        publish(network, n1="a", n2="b")
        with HostedCluster(tmp_path, [network["a"], network["b"]]) as cluster:
            cluster.mesh()
            for api, host in zip(cluster.apis, "cd", strict=True):
                api.node.stop()
                cluster.move(api.node, network[host])
            cluster.start()
            for api in cluster.apis:
                api.write("opinions", vote())
            # Both have tried the old addresses by the time that the names follow them.
            until(lambda: all(logged(it, "dial_failed") for it in cluster.nodes), "stale dials")
            publish(network, n1="c", n2="d")
            assert_whole(cluster)
            assert cluster.apis[0].get("claims", "c")["opinions"] == 2


@needs_namespaces
def test_a_node_serves_before_its_seed_resolves_and_joins_later(tmp_path):
    with Network("a", "b") as network:
        cluster = HostedCluster(tmp_path, [network["a"], network["b"]])
        seed, early = cluster.apis
        early.node.start()
        until(lambda: logged(early.node, "dial_failed"), "a failed look-up")
        assert early.request("GET", "/readyz").status == 200
        [id] = early.write("opinions", vote())

        seed.node.start()
        publish(network, n1="a", n2="b")
        assert seed.get("records", id, after=id, timeout=60)["claim"] == "c"
        cluster.stop()


@pytest.mark.parametrize("differs", ["secret", "name"])
def test_another_cluster_at_a_former_peers_address_is_refused(start_cluster, differs):
    ours, theirs = start_cluster(2), start_cluster(0)
    ours.mesh()
    (survivor, former), stranger = ours.apis, theirs.add()
    survivor.write("opinions", vote("ours"))
    former.node.stop()
    stranger.name, stranger.gossip = former.node.name, former.node.gossip
    stranger.options += ["--join", str(survivor.node.gossip)]
    if differs == "name":
        stranger.options += ["--secret-file", str(ours.secret_file), "--cluster", "other"]
    stranger.start()
    theirs.apis[0].write("opinions", vote("theirs"))

    def refused(node):
        return any("another secret" in it["reason"] for it in logged(node, "dial_failed"))

    until(lambda: refused(survivor.node) and refused(stranger), "both to refuse")
    for api, own in ((survivor, "ours"), (theirs.apis[0], "theirs")):
        assert [it["claim"] for it in api.items("records")] == [own]
        assert all(peer["state"] == "unreachable" for peer in api.get("status")["peers"])


def test_a_record_outlives_its_author(start_cluster):
    cluster = start_cluster(2)
    cluster.mesh()
    author = cluster.apis[0]
    [id] = author.write("opinions", vote(), copies=2, timeout=60)
    author.node.stop(signal.SIGKILL)
    cluster.add().start()
    assert cluster.apis[2].get("records", id, after=id, timeout=60)["claim"] == "c"


def test_sync_still_runs_after_links_have_failed_on_an_idle_node(start_cluster):
    cluster = start_cluster(2)
    idle, flaky = cluster.apis
    for _ in range(2):
        cluster.mesh()
        for number in range(10):
            with MockPeer(cluster, idle.node, f"mock{number}") as peer:
                peer.greet()
        flaky.node.stop(signal.SIGKILL)
        flaky.node.start()
    cluster.partition(["n1"], ["n2"])
    for api in cluster.apis:
        api.write("opinions", vote())
    cluster.heal()
    assert_whole(cluster)
    assert idle.get("claims", "c")["opinions"] == 2


@pytest.mark.parametrize("step", ["Replica.tick", "Store.stage", "Store.save"])
def test_a_node_exits_if_a_background_loop_dies(start_cluster, step):
    cluster = start_cluster(0)
    node = cluster.add()
    program = f"""if True:
        import signal
        from gerede.gossip.replica import Replica
        from gerede.space.store import Store
        from gerede_node.cli import main

        def fail(*_):
            raise RuntimeError("a planted bug")

        signal.signal(signal.SIGUSR1, lambda *_: setattr({step.replace(".", ", '")}', fail))
        main()
    """
    node.command = [sys.executable, "-c", program]
    node.start()
    cluster.apis[0].write("opinions", vote())
    node.process.send_signal(signal.SIGUSR1)

    def has_exited():
        with suppress(OSError):
            cluster.apis[0].post("opinions", vote())
        return not node.is_running

    until(has_exited, "the node to exit")
    assert node.process.returncode == 1
    assert "a planted bug" in node.log.read_text()
