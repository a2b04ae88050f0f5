"""`gerede dev`: a cluster to play with."""

import shlex
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gerede.errors import SetupError
from gerede_node.cli.options import model_option, option
from gerede_node.cli.output import print_table

if TYPE_CHECKING:
    from gerede_node.local import LocalCluster

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def local_cluster(
    size: int, data: Path | None, port: int | None, options: Sequence[str] = ()
) -> Iterator["LocalCluster"]:
    """Nodes that have found each other. Any signal to stop raises KeyboardInterrupt, once."""
    import tempfile

    from gerede import Client
    from gerede_node.local import LocalCluster, until

    def interrupt(*_: object) -> None:
        # A second Ctrl-C must not cut the stopping of the nodes short.
        for number in _STOPS:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    with ExitStack() as stack:
        for number in _STOPS:
            # Under nohup, a hangup stays ignored.
            if (number, signal.getsignal(number)) != (signal.SIGHUP, signal.SIG_IGN):
                stack.callback(signal.signal, number, signal.signal(number, interrupt))
        try:
            data = data or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gerede-")))
            data.mkdir(parents=True, exist_ok=True)
            cluster = stack.enter_context(LocalCluster(data, size, port, options))
        except OSError as error:
            raise SetupError(f"cannot start the cluster: {error}") from None
        for node in cluster.nodes:
            with Client(node.url, token="") as client:

                def has_found_all(client: Client = client) -> bool:
                    return sum(it.state == "alive" for it in client.status().peers) >= size - 1

                until(has_found_all, "the nodes to find each other")
        yield cluster


@click.command()
@option("--nodes", type=click.IntRange(1, 32), default=3, help="How many.")
@option("--data", type=click.Path(file_okay=False, path_type=Path), help="Keep their data here.")
@option("--port", type=click.IntRange(1, 65400), default=7610, help="The first API port.")
@option("--sample", is_flag=True, help="Have made-up agents work on it.")
@model_option
def dev(nodes: int, data: Path | None, port: int, sample: bool, model: str | None) -> None:
    """Run a local cluster of real processes, until Ctrl-C.

    Its nodes allow faults, and gossip 100 ports above their APIs. Without --data, nothing is kept.

    \b
    Examples:
      gerede dev --sample
      gerede dev --nodes 5 --data ./cluster
    """
    options = ["--model", model] if model else []
    with suppress(KeyboardInterrupt), local_cluster(nodes, data, port, options) as cluster:
        if sample:
            _start_sample([node.url for node in cluster.nodes])
        rows = [[it.name, it.url, it.process and it.process.pid, it.log] for it in cluster.nodes]
        print_table(["node", "api", "pid", "log"], rows)
        secret = shlex.quote(str(cluster.secret_file))
        click.echo(f"\nTo make tokens for it: export GEREDE_SECRET_FILE={secret}")
        click.echo(f"The console is at http://localhost:{port}. Ctrl-C stops the cluster.")
        _outlive(cluster)
        raise SetupError("every node has stopped")


def _start_sample(urls: list[str]) -> None:
    """Returns once the history is written, as that takes the nodes' faults for itself."""
    from gerede import Client
    from gerede_node.console import sample

    with ExitStack() as stack:
        sample.seed([stack.enter_context(Client(url, token="")) for url in urls])
    threading.Thread(target=sample.run, args=[urls], daemon=True).start()


def _outlive(cluster: "LocalCluster") -> None:
    """Killing a node is a fair experiment, so the others carry on."""
    running = list(cluster.nodes)
    while running:
        time.sleep(0.2)
        for node in [it for it in running if not it.is_running]:
            running.remove(node)
            click.echo(f"{node.name} has stopped; see {node.log}", err=True)
            if running:
                again = shlex.join(node.command_line)
                click.echo(f"To start it again, in another terminal:\n  {again}", err=True)
