"""Checks on real data that nodes which hold the same records give the same bytes.

    python bench/agreement.py FOLDER [--python OTHER_PYTHON]

FOLDER holds crowd/rte/answers.csv and football/results.csv. Three nodes, cut off from each other,
take a third of each. Once healed, they must answer as a lone node does that was given it all.
The third node runs on OTHER_PYTHON, which needs Gerede installed, and with a C library whose `exp`
and `log` round differently. Exits with 1 if any reply differs.
"""

import argparse
import csv
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gerede import Client
from gerede_node.local import LocalCluster, until

WITHOUT_FMA = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA,-FMA4,-AVX2_Usable,-FMA_Usable"}
PATIENCE_S = 300
Records = list[dict[str, Any]]


def read(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def vote(answer: dict[str, str]) -> dict[str, Any]:
    return {"source": answer["worker"], "claim": answer["item"], "vote": answer["label"] == "1"}


def outcome(match: dict[str, str]) -> dict[str, Any]:
    lead = int(match["home_score"]) - int(match["away_score"])
    return {
        "agent": match["home_team"],
        "opponent": match["away_team"],
        "score": 0.5 if lead == 0 else float(lead > 0),
        "at": f"{match['date']}T00:00:00Z",
    }


def feed(client: Client, votes: Records, outcomes: Records) -> None:
    client.write("policies", {"period_seconds": 30 * 86400})
    client.write_many("opinions", votes)
    client.write_many("outcomes", outcomes)


def distinct(clients: list[Client], *names: str) -> int:
    """How many different replies the nodes give to one question."""
    return len({client.request("GET", *names, timeout=PATIENCE_S) for client in clients})


def start(stack: ExitStack, other_python: str) -> list[Client]:
    """Clients of n1, n2, n3 and the lone node."""
    directory = Path(stack.enter_context(TemporaryDirectory()))
    cluster, lone = LocalCluster(directory / "three", 3), LocalCluster(directory / "lone", 1)
    cluster.nodes[2].command = (other_python, "-m", "gerede_node")
    cluster.nodes[2].environment |= WITHOUT_FMA
    nodes = [node for it in (cluster, lone) for node in stack.enter_context(it).nodes]
    return [stack.enter_context(Client(node.url, source="referee")) for node in nodes]


def split_and_heal(three: list[Client], votes: Records, outcomes: Records) -> None:
    for share, client in enumerate(three):
        others = [f"n{it + 1}" for it in range(3) if it != share]
        client.request("PUT", "faults", body={"block": others})
    for share, client in enumerate(three):
        feed(client, votes[share::3], outcomes[share::3])
    if distinct(three, "answers", "digest") != 3:
        sys.exit("the partition did not keep the nodes apart")
    for client in three:
        client.request("PUT", "faults", body={})
    until(lambda: len({it.get("status")["digest"] for it in three}) == 1, "the heal", PATIENCE_S)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--python", default=sys.executable, help="the third node's interpreter")
    arguments = parser.parse_args()
    votes = list(map(vote, read(arguments.folder / "crowd/rte/answers.csv")))
    outcomes = list(map(outcome, read(arguments.folder / "football/results.csv")))
    claims = {it["claim"] for it in votes}
    agents = {it["source"] for it in votes}.union(*((i["agent"], i["opponent"]) for i in outcomes))
    questions = [("claims", it) for it in claims] + [("trust", it) for it in agents]
    for nodes, python in (("n1, n2 and the lone node", sys.executable), ("n3", arguments.python)):
        print(f"{nodes}: {subprocess.check_output([python, '-V'], text=True).strip()}")

    with ExitStack() as stack:
        *three, lone = clients = start(stack, arguments.python)
        feed(lone, votes, outcomes)
        split_and_heal(three, votes, outcomes)
        differing = [it for it in [*questions, ("answers", "digest")] if distinct(clients, *it) > 1]
        ratings = [(it["rating"]["rating"], it["agent"]) for it in lone.items("trust")]

    print(f"{len(votes):,} votes and {len(outcomes):,} outcomes")
    print(f"{len(claims):,} claims and {len(agents):,} agents: {len(differing)} replies differ")
    for rating, agent in sorted(ratings, reverse=True)[:5]:
        print(f"  {rating:.1f}  {agent}")
    if differing:
        sys.exit(f"among them: {differing[:5]}")


if __name__ == "__main__":
    main()
