"""Three real nodes: both sides of a partition work, and agree to the bit once it heals."""

import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from itertools import count
from random import Random

from gerede_node.local import until
from tests.support.nodes import path

# Makes the C library's exp and log give other bits.
WITHOUT_FMA = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA,-FMA4,-AVX2_Usable,-FMA_Usable"}


def vote(source, claim, vote=True, **more):
    return {"source": source, "claim": claim, "vote": vote, **more}


def test_split_three_ways_then_healed_equals_a_lone_node(start_cluster):
    cluster, lone = start_cluster(2), start_cluster(1).apis[0]
    odd = cluster.add()
    odd.environment |= WITHOUT_FMA | {"PYTHONHASHSEED": "7"}
    odd.start()
    cluster.mesh()
    cluster.partition(["n1"], ["n2"], ["n3"])
    rng, agents = Random(1), [f"a{n}" for n in range(12)]
    votes = [vote(agent, f"c{n}", rng.random() < 0.6) for agent in agents for n in range(20)]
    outcomes = [
        {"source": "referee", "agent": one, "opponent": other, "score": rng.choice([0, 0.5, 1])}
        | {"at": f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}T12:00:00Z"}
        for one, other in (rng.sample(agents, 2) for _ in range(600))
    ]
    for share, api in [*enumerate(cluster.apis), (0, lone), (1, lone), (2, lone)]:
        api.write("policies", {"source": "admin", "period_seconds": 30 * 86400})
        api.write("opinions", votes[share::3])
        api.write("outcomes", outcomes[share::3])
    assert len({api.bytes("claims", "c0") for api in cluster.apis}) == 3

    cluster.heal()
    cluster.converge()
    everyone = [*cluster.apis, lone]
    for question in [("claims", f"c{n}") for n in range(20)] + [("trust", it) for it in agents]:
        assert len({api.bytes(*question) for api in everyone}) == 1
    digests = {api.bytes("answers", "digest", rebuild=it) for api in everyone for it in (0, 1)}
    assert len(digests) == 1


def test_a_fact_is_not_known_across_a_partition_until_it_heals(cluster):
    n1, n2, n3 = cluster.apis
    n3.write("listeners", {"source": "deployer"})
    cluster.converge()
    cluster.partition(["n1", "n2"], ["n3"])
    [announced] = n1.write("announcements", {"source": "builder", "fact": "built", "body": [42]})
    question = "agents", "deployer", "knows", "built"
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(n3.get, *question, wait=60)
        assert n2.get(*question, after=announced, wait=0.5)["reason"] == "awaiting_delivery"
        assert n1.get("facts", "built")["awaiting"] == ["deployer"]
        assert n3.get(*question)["reason"] == "not_announced"
        assert n3.request("GET", path("status")).headers["Gerede-Peers"] == "0/2"
        assert not waiting.done()
        cluster.heal()
        assert waiting.result()["from"] == "builder"
    cluster.converge()
    assert len({api.bytes(*question) for api in cluster.apis}) == 1
    assert n1.get("facts", "built")["everyone_knows"]
    assert [item["body"] for item in n2.items("agents", "deployer", "lineage")] == [[42]]


def test_kill_under_load_loses_no_acknowledged_write(start_cluster):
    [api] = start_cluster(1).apis
    acknowledged, numbers = [], count()

    def write():
        try:
            while True:
                acknowledged.extend(api.write("opinions", vote("s", f"c{next(numbers)}")))
        except (OSError, HTTPException):
            return

    for _ in range(3):
        writers = [threading.Thread(target=write) for _ in range(8)]
        for writer in writers:
            writer.start()
        goal = len(acknowledged) + 200
        until(lambda goal=goal: len(acknowledged) > goal, "writes")
        api.node.stop(signal.SIGKILL)
        for writer in writers:
            writer.join()
        api.node.start()
    assert {record["id"] for record in api.items("records", limit=1000)} >= set(acknowledged)
    assert api.get("answers", "digest") == api.get("answers", "digest", rebuild=1)


def test_a_wiped_node_regains_everything(cluster):
    n1, n2, _ = cluster.apis
    n2.write("listeners", {"source": "reader"})
    for n in range(50):
        cluster.apis[n % 3].write("opinions", vote(f"s{n}", "c"))
    cluster.converge()
    before = n2.get("status")["digest"]
    n2.node.stop()
    shutil.rmtree(n2.node.data)
    n2.node.start()
    until(lambda: n2.get("status")["digest"] == before, "the records to come back")
    assert n2.bytes("claims", "c") == n1.bytes("claims", "c")
    n1.write("announcements", {"source": "s", "fact": "back"})
    assert n2.get("agents", "reader", "knows", "back", wait=30)["knows"]


def test_copies_are_counted_and_a_retry_waits_for_the_first_attempt(cluster):
    n1 = cluster.apis[0]
    assert n1.post("opinions", vote("s", "c"), copies=3).json()["copies"] == 3
    cluster.partition(["n1"], ["n2", "n3"])
    record = vote("s", "cut", key="k")
    first, again = (n1.post("opinions", record, copies=2, timeout=0.2) for _ in range(2))
    assert (first.status, again.status) == (202, 202)
    assert first.json() == again.json() == {"ids": first.json()["ids"], "copies": 1}
    cluster.heal()
    assert n1.write("opinions", record, copies=3, timeout=30) == first.json()["ids"]
    assert all(api.get("claims", "cut")["opinions"] == 1 for api in cluster.apis)


def test_after_waits_for_a_record_from_another_node(cluster):
    n1, n2, _ = cluster.apis
    cluster.partition(["n1"], ["n2", "n3"])
    [id] = n1.write("opinions", vote("s", "c"))
    assert n2.request("GET", path("claims", "c"), after=id, timeout=0.1).status == 504
    assert n2.post("opinions", vote("t", "c"), after=id, timeout=0.1).status == 504
    cluster.heal()
    assert n2.get("claims", "c", after=id, timeout=30)["opinions"] == 1


def test_any_node_relays_to_any_other_even_across_an_injected_partition(cluster):
    n1, n2, _ = cluster.apis
    cluster.partition(["n1"], ["n2", "n3"])
    n2.write("opinions", vote("s", "c"))
    via = {"Gerede-Node": "n2"}
    assert n1.get("claims", "c")["opinions"] == 0
    assert n1.bytes("claims", "c", headers=via) == n2.bytes("claims", "c")
    assert n1.request("PUT", path("faults"), {}, via).status == 200
    assert n2.get("status")["faults"]["block"] == []
    assert n1.post("opinions", vote("s", "c"), headers=via).status == 422
    n2.node.stop()
    assert n1.request("GET", path("status"), headers=via).status == 502
