"""`gerede demo`: the idea in six steps. Every figure it shows is read from real nodes."""

import hashlib
import shutil
import signal
import sys
import textwrap
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from gerede import Client
from gerede.client.answers import Knows
from gerede.errors import GeredeError
from gerede_node.cli.dev import local_cluster
from gerede_node.cli.options import option
from gerede_node.cli.output import print_table

if TYPE_CHECKING:
    from gerede_node.local import LocalCluster

_CLAIM = "db-is-down"
_FACT = "hotfix-ready"
_CHECKS = 20
_RIGHT = {"probe": 19, "scout": 16, "intern": 7, "parrot": 5}
_INDENT = "   "


@click.command()
@option(
    "--pause", type=click.FloatRange(0, 600), help="Seconds between steps.  [1.5 on a terminal]"
)
def demo(pause: float | None) -> None:
    """Watch a throwaway cluster disagree, split and heal.

    \b
    Examples:
      gerede demo
      gerede demo --pause 10
    """
    if pause is None:
        pause = 1.5 if sys.stdout.isatty() else 0.0
    click.secho("Gerede: a shared memory for teams of agents", bold=True)
    _say("Starting three nodes, as real processes. None of them is in charge.", indent="")
    with local_cluster(3, None, None) as cluster:
        story = _Story(cluster)
        steps = (story.earn, story.disagree, story.split, story.wait, story.heal, story.lose)
        for number, step in enumerate(steps, 1):
            click.secho(f"\n{number}. {step.__doc__}", bold=True, fg="cyan")
            step()
            time.sleep(pause if number < len(steps) else 0)
    click.echo()
    _say("For a cluster of your own, with a console to watch: gerede dev --sample", indent="")


class _Story:
    """A step's docstring is its heading."""

    def __init__(self, cluster: "LocalCluster") -> None:
        self._nodes = cluster.nodes
        self._clients = {node.name: Client(node.url, token="") for node in cluster.nodes}
        self.n1, self.n2, self.n3 = self._clients.values()

    def earn(self) -> None:
        """Trust is earned"""
        _say(f"A judge has checked {_CHECKS} past reports from each of four agents.")
        outcomes = [
            {"source": "judge", "agent": agent, "score": int(check < right)}
            for agent, right in _RIGHT.items()
            for check in range(_CHECKS)
        ]
        self.n1.write("outcomes", outcomes)
        rows = [
            [it.agent, _RIGHT[it.agent], round(it.rating.rating), it.weight, _bar(it.weight)]
            for it in self.n1.ranking()
            if it.agent in _RIGHT
        ]
        _table(["agent", "right", "rating", "weight", ""], rows)
        _say("Outcomes make a rating, and the rating weighs all that an agent says.")

    def disagree(self) -> None:
        """The agents disagree"""
        _say("Is the database down? The intern and the parrot say yes; the probe says no.")
        for source, vote in (("intern", True), ("parrot", True), ("probe", False)):
            self.n1.say(_CLAIM, vote, source=source)
        claim = self.n1.claim(_CLAIM)
        readings = {"at their word": claim.fused, "by track record": claim.trusted}
        rows = [[name, it.probability, _bar(it.probability)] for name, it in readings.items()]
        _table(["taken", "P(down)", ""], rows)
        _say("One voice that is usually right outweighs two that are not.")

    def split(self) -> None:
        """The network splits: n1 | n2 n3"""
        self.n3.listen(source="deployer")
        self._converge()
        self.n1.partition(["n1"], ["n2", "n3"])
        _say(
            "Both sides keep taking writes. On n1 the probe sees the database fall, and changes its"
            " mind. On n2 the scout, reading a stale dashboard, leans the other way."
        )
        self.n1.say(_CLAIM, True, source="probe")
        self.n2.say(_CLAIM, belief=0.2, disbelief=0.5, source="scout")
        self._converge("n2", "n3")
        self._compare()
        _say("Each side answers from what it has.")

    def wait(self) -> None:
        """An agent knows only what has reached it"""
        _say(f"On n1 the builder announces {_FACT}. The deployer listens on n3, across the cut.")
        self.n1.announce(_FACT, source="builder")
        answers = {name: it.knows("deployer", _FACT) for name, it in self._clients.items()}
        _table(
            ["asked on", "does the deployer know?"],
            [[name, _verdict(known)] for name, known in answers.items()],
        )
        _check(not any(answers.values()), "a fact crossed the partition")
        _say("Not even n1, which has the fact, claims that it does. So the deployer waits.")

    def heal(self) -> None:
        """The network heals"""
        started_s = time.monotonic()
        self.n1.heal()
        known = self.n3.knows("deployer", _FACT, wait=60)
        _check(known.knows, "the deployer was never told")
        waited_s = time.monotonic() - started_s
        _say(f"After {waited_s:.2f} s the deployer's wait ends: word from the {known.source}.")
        self._converge()
        _check(self._compare() == 1, "the nodes answer differently")
        _say("The records arrived in different orders. The answers are the same bytes.")

    def lose(self) -> None:
        """A node is lost"""
        _say("n2 is killed with SIGKILL, its data is deleted, and it starts again empty.")
        node = self._nodes[1]
        node.stop(signal.SIGKILL)
        shutil.rmtree(node.data)
        node.start()
        self._converge()
        digests = {name: it.digest() for name, it in self._clients.items()}
        rows = [
            [name, it.status().records, digests[name][:32]] for name, it in self._clients.items()
        ]
        _table(["node", "records", "hash of every answer"], rows)
        _check(len(set(digests.values())) == 1, "the nodes answer differently")
        _say("Its peers gave everything back: same records, same answers.")

    def _converge(self, *names: str) -> None:
        from gerede_node.local import until

        clients = [self._clients[name] for name in names or self._clients]
        until(lambda: len({it.status().digest for it in clients}) == 1, "the nodes to converge")

    def _compare(self) -> int:
        """Shows each node's answer, and returns how many different ones there are."""
        rows = []
        for name, client in self._clients.items():
            claim, reply = client.claim(_CLAIM), client.request("GET", "claims", _CLAIM)
            chance = claim.trusted.probability
            rows.append(
                [name, claim.sources, chance, _bar(chance), hashlib.sha256(reply).hexdigest()[:16]]
            )
        _table(["node", "sources", "P(down)", "", "hash of the reply"], rows)
        return len({row[-1] for row in rows})


def _say(text: str, indent: str = _INDENT) -> None:
    click.echo(textwrap.fill(text, 80, initial_indent=indent, subsequent_indent=indent))


def _table(headers: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    click.echo()
    print_table(headers, rows, indent=_INDENT + "  ")
    click.echo()


def _bar(share: float) -> str:
    return ("█" * round(20 * share)).ljust(20, "·")


def _verdict(known: Knows) -> str:
    return "yes" if known else f"no: {known.reason}".replace("_", " ")


def _check(holds: bool, failure: str) -> None:
    if not holds:
        raise GeredeError(f"the demo went wrong: {failure}")
