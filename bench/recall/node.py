"""A node to recall from."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from bench.sets import connect, lone_node
from gerede import Client


@contextmanager
def recalling_node(model: str | None) -> Iterator[Client]:
    with lone_node(options=["--model", model] if model else []) as node, connect(node) as client:
        yield client


def await_vectors(client: Client) -> None:
    """Returns once all that was written can be found, by meaning too if there is a model."""
    while client.get("recall", q="anything", timeout=300)["pending"]:
        time.sleep(1)
