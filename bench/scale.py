"""How gossip grows with the cluster, in simulation: python bench/scale.py [NODES ...]

Each size starts from three seed nodes. Then push is off and 30% of frames are lost, and one write
at a time is made on a random node and followed until every node has it.
"""

import argparse
from collections import Counter
from statistics import mean

from gerede.simulator.network import Weather
from gerede.simulator.run import empty_world, populate

COLUMNS = (
    "Nodes",
    "Rounds, mean",
    "Rounds, most",
    "Seconds, mean",
    "Links a node, mean",
    "Links a node, most",
    "Idle bytes a node a second",
    "Idle dials a node a second",
)
IDLE_S = 10


def measure(nodes: int, writes: int, seed: int) -> list[str]:
    with empty_world(seed, push=False) as world:
        network = world.network
        populate(world, nodes)
        world.fall_idle()
        sent, dialled = network.bytes, network.connections
        links = Counter[int]()
        for _ in range(IDLE_S * 10):
            world.scheduler.run(0.1)
            links.update(len(it.replica.mesh.links) for it in world.running.values())
        sent, dialled = network.bytes - sent, network.connections - dialled

        network.weather = Weather(loss=0.3)
        costs = []
        for number in range(writes):
            opinion = {"kind": "opinion", "source": "scout", "claim": f"c{number}", "vote": True}
            world.write(world.rng.choice(list(world.running)), opinion)
            costs.append(world.settle())
        world.conclude()
    return [
        str(nodes),
        f"{mean(cost.rounds for cost in costs):.1f}",
        f"{max(cost.rounds for cost in costs):.1f}",
        f"{mean(cost.seconds for cost in costs):.1f}",
        f"{mean(links.elements()):.1f}",
        str(max(links)),
        f"{sent / nodes / IDLE_S:,.0f}",
        f"{dialled / nodes / IDLE_S:.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nodes", type=int, nargs="*", default=[3, 10, 30, 100, 300])
    parser.add_argument("--writes", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print("|", " | ".join(COLUMNS), "|")
    print("|" + "--:|" * len(COLUMNS))
    for nodes in options.nodes:
        print("|", " | ".join(measure(nodes, options.writes, options.seed)), "|", flush=True)


if __name__ == "__main__":
    main()
