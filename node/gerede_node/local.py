"""A cluster of real node processes on this machine."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, TypeVar

from gerede.errors import SetupError
from gerede_node.config import Address
from gerede_node.keys import keep_secret

T = TypeVar("T")

_START_S = 60.0
_STOP_S = 10.0
_STARTED = b'"node_started"'


def until(condition: Callable[[], T], what: str, timeout_s: float = _START_S) -> T:
    """Polls for a true value, and returns it."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout_s:g} s for {what}")
        time.sleep(0.02)
    return value


@dataclass
class LocalNode:
    """Change any field while the node is stopped; the next start uses it."""

    name: str
    data: Path
    api: Address
    gossip: Address | None = None
    options: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    command: Sequence[str] = (sys.executable, "-m", "gerede_node")
    process: subprocess.Popen[bytes] | None = None

    @property
    def url(self) -> str:
        return f"http://{self.api}"

    @property
    def log(self) -> Path:
        return self.data.with_name(f"{self.data.name}.log")

    @property
    def command_line(self) -> list[str]:
        options = ["--name", self.name, "--data", str(self.data.absolute()), "--api", str(self.api)]
        options += ["--gossip", str(self.gossip)] if self.gossip else []
        return [*self.command, "node", *options, *self.options]

    def launch(self) -> None:
        inherited = {name: it for name, it in os.environ.items() if not name.startswith("GEREDE_")}
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                self.command_line,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=inherited | self.environment,
            )

    def wait_until_started(self) -> None:
        # The log is asked, not the port, where some other program may be answering.
        until(lambda: not self.is_running or _STARTED in self.log.read_bytes(), self.name)
        if not self.is_running:
            cause = self.log.read_text().strip().rpartition("\n")[2].removeprefix("Error: ")
            raise SetupError(f"{self.name} did not start: {cause}")

    def start(self) -> None:
        self.launch()
        self.wait_until_started()

    @property
    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int | None:
        """Returns the exit status."""
        if self.process is None:
            return None
        self.process.send_signal(how)
        try:
            return self.process.wait(_STOP_S)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()


class LocalCluster:
    """Nodes n1, n2 and so on, with faults allowed. Leaving the `with` block stops them.

    Node k serves its API on `first_port` + k - 1 and gossips 100 above; or else on free ports.
    """

    def __init__(
        self,
        directory: Path,
        size: int = 3,
        first_port: int | None = None,
        options: Sequence[str] = (),
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.directory = directory
        self.secret_file = directory.absolute() / "secret"
        self.nodes: list[LocalNode] = []
        self._first_port = first_port
        self._options = ["--secret-file", str(self.secret_file), "--allow-faults", *options]
        self._environment = dict(environment or {})
        self._reservations = ExitStack()
        keep_secret(self.secret_file)
        for _ in range(size):
            self.add()

    def add(self) -> LocalNode:
        """One more node, not yet started, that joins those before it."""
        index, first = len(self.nodes), self._first_port
        api, gossip = (
            Address("127.0.0.1", first + index + offset) if first else self.free_address()
            for offset in (0, 100)
        )
        seeds = [word for it in self.nodes[:3] for word in ("--join", str(it.gossip))]
        name, options = f"n{index + 1}", [*self._options, *seeds]
        node = LocalNode(name, self.directory / name, api, gossip, options, {**self._environment})
        self.nodes.append(node)
        return node

    def free_address(self) -> Address:
        holder = self._reservations.enter_context(socket.socket())
        holder.bind(("127.0.0.1", 0))
        address = Address(*holder.getsockname())
        # Linux lets a node listen on a port that is held like this, and gives it to nobody else.
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if sys.platform != "linux":
            holder.close()
        return address

    def start(self) -> None:
        for node in self.nodes:
            node.launch()
        for node in self.nodes:
            node.wait_until_started()

    def stop(self) -> None:
        for node in self.nodes:
            if node.process:
                node.process.terminate()
        for node in self.nodes:
            node.stop()
        self._reservations.close()

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
