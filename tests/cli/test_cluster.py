import json
import subprocess
import sys

from gerede import Client
from gerede_node.local import until


def test_one_address_is_enough_to_split_heal_and_verify(terminal, cluster):
    # The last node, so that the others are reached through its relay and across the cut.
    gerede = terminal(cluster.nodes[2].url)
    assert "no node 'n9'" in gerede("partition n1 n9", code=4)
    assert "named twice" in gerede("partition n1 n1,n2", code=4)
    assert "two sides" in gerede("partition n1,n2,n3", code=4)
    gerede("fault n2 --delay-ms 5")
    assert gerede("partition n1") == "partitioned: n1 | n2 n3\n"
    gerede("say up yes")
    assert "blocks n1, delay_ms=5" in gerede("status")
    assert "different records" in gerede("verify --wait 0", code=1)
    gerede("heal")
    assert gerede("verify --wait 60 --rebuild") == "n1 n2 n3: same records, same answers\n"
    assert [it["records"] for it in json.loads(gerede("status --json")).values()] == [1, 1, 1]

    assert "is running" in gerede("remove n1", code=4)
    cluster.nodes[0].stop()
    assert "does not answer" in gerede("status")
    assert "no answer from n1" in gerede("verify --wait 0", code=1)
    assert gerede("heal") == "healed; no answer from n1\n"
    until(lambda: cluster.apis[2].get("status")["peers"][0]["state"] != "alive", "n1 to be missed")
    gerede("remove n1")
    assert gerede("verify --wait 60") == "n2 n3: same records, same answers\n"


def test_a_read_straight_after_a_heal_sees_both_sides(terminal, cluster):
    first, _, last = (terminal(node.url) for node in cluster.nodes)
    first("partition n1 n2,n3")
    first("say up yes --as scout")
    last("say up no --as probe")
    assert first("heal --wait 60") == "healed\n"
    assert [api.get("claims", "up")["sources"] for api in cluster.apis] == [2, 2, 2]


def test_heal_says_if_the_nodes_still_differ(terminal, cluster, monkeypatch):
    gerede = terminal(cluster.nodes[0].url)
    gerede("partition n1")
    gerede("say up yes")
    # As with a real partition, which no command can end.
    monkeypatch.setattr(Client, "heal", lambda _: [])
    assert gerede("heal --wait 0.3") == "healed; the nodes are still catching up\n"


def test_verify_fails_if_the_same_records_give_other_answers(gerede, monkeypatch):
    # No real node can be made to do this.
    monkeypatch.setattr(Client, "digest", lambda _, node, rebuild=False: f"{rebuild}")
    gerede("verify")
    assert "different answers" in gerede("verify --wait 0 --rebuild", code=1)


def test_watch_outlives_a_restart_and_misses_nothing(api):
    def vote(claim):
        return api.write("opinions", {"source": "scout", "claim": claim, "vote": True})[0]

    command = [sys.executable, "-m", "gerede_node", "watch", "--url", api.node.url]
    command += ["--cursor", "start", "--count", "2"]
    first = vote("before")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watch:
        try:
            line = watch.stdout.readline()
            assert line.split() == [first, "opinion", "scout", "claim=before", "vote=true"]
            api.node.stop()
            api.node.start()
            second = vote("after")
            assert watch.stdout.read().startswith(second)
            assert watch.wait() == 0
        finally:
            watch.kill()
