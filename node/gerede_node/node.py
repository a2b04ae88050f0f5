"""A running node: its space, and the links to its peers."""

from random import SystemRandom

from gerede.embedding import Embedder
from gerede.gossip.replica import Settings
from gerede.replies import Faults
from gerede.space import Space
from gerede_node.clock import Clock
from gerede_node.config import Config
from gerede_node.keys import derive, keep_secret
from gerede_node.metrics import Metrics
from gerede_node.peers.network import Network
from gerede_node.slices import Slicer


class Node:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.metrics = Metrics()
        self.slicer = Slicer()
        clock = Clock()
        self.network = Network(config, clock, self.metrics)
        address = str(config.gossip_address) if config.secrets else ""
        seeds = [str(seed) for seed in config.join]
        settings = Settings(config.cluster, config.name, address, config.api_url, seeds)
        embedder = Embedder(config.model) if config.model else None
        self.space = Space(
            config.data,
            settings,
            clock.now,
            SystemRandom(),
            self.network.carry_out,
            embedder=embedder,
            digest_key=self._digest_key,
        )
        self.space.faults = Faults() if config.allow_faults else None
        self.network.space = self.space

    def _digest_key(self) -> bytes:
        """The same on every node and after a restart, since one run's spans may reach any."""
        config = self.config
        if not (secrets := config.secrets):
            keep_secret(file := config.data / "digest.key")
            secrets = [file.read_text()]
        return derive(secrets, config.cluster, "digest")[0]
