"""A running node: the driver of its host, and the links to its peers."""

import asyncio
import time
from asyncio import TaskGroup
from collections.abc import Awaitable
from concurrent.futures import Executor
from random import SystemRandom
from typing import Any

from gerede.embedding import Embedder
from gerede.gossip.effects import Outward
from gerede.gossip.replica import Settings
from gerede.replies import Faults
from gerede.space import Call, Host, Reply, Space
from gerede.work import Task
from gerede_node.clock import Clock
from gerede_node.config import Config
from gerede_node.keys import derive, keep_secret
from gerede_node.metrics import Metrics
from gerede_node.peers.network import Network
from gerede_node.rates import Rates
from gerede_node.slices import Slicer


class Node:
    def __init__(self, config: Config, tasks: TaskGroup, disk: Executor) -> None:
        self._tasks, self._disk = tasks, disk
        self._background: set[asyncio.Task[None]] = set()
        self._is_stopped = False
        self.config = config
        self.metrics = Metrics()
        self.slicer = Slicer()
        self.rates = Rates(config, time.monotonic)
        clock = Clock()
        self.network = Network(config, clock, self.metrics)
        address = str(config.gossip_address) if config.secrets else ""
        seeds = [str(seed) for seed in config.join]
        settings = Settings(config.cluster, config.name, address, config.api_url, seeds)
        embedder = Embedder(config.model) if config.model else None
        self.host = Host(
            config.data,
            settings,
            self,
            clock.now,
            SystemRandom(),
            embedder=embedder,
            digest_key=self._digest_key,
        )
        self.host.household.faults = Faults() if config.allow_faults else None
        self.network.host = self.host

    def start(self, task: Task[None], is_writer: bool = False) -> None:
        if is_writer:
            # A slicer of its own, so that a write never queues behind long reads.
            self._tasks.create_task(Slicer(self._disk).run(task))
        elif not self._is_stopped:
            self._background.add(running := self._tasks.create_task(self.slicer.run(task)))
            running.add_done_callback(self._background.discard)

    def serve(self, space: Space, call: Call[Any]) -> Awaitable[Reply]:
        if call.body:
            self.rates.take_bytes(call.caller, len(call.body))
        return self.slicer.run(space.serve(call), (space.name, call.caller.name))

    def carry_out(self, effect: Outward) -> None:
        self.network.carry_out(effect)

    def committed(self, space: str, seconds: float) -> None:
        self.metrics.commit(space, seconds)

    def stop(self) -> None:
        """The writers end once they have written what is queued."""
        self._is_stopped = True
        for running in self._background:
            running.cancel()
        self.host.stop()

    def _digest_key(self) -> bytes:
        """The same on every node and after a restart, since one run's spans may reach any."""
        config = self.config
        if not (secrets := config.secrets):
            keep_secret(file := config.data / "digest.key")
            secrets = [file.read_text()]
        return derive(secrets, config.cluster, "digest")[0]
