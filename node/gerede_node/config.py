"""How a node is to run."""

import ipaddress
import socket
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from gerede.errors import SetupError
from gerede.records.values import normal_name


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        host, _, port = text.rpartition(":")
        if not host or not (port.isascii() and port.isdigit() and 0 < int(port) < 65536):
            raise SetupError(f"{text!r} is not HOST:PORT")
        return cls(host.strip("[]"), int(port))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        ip = as_ip(self.host)
        return ip.is_loopback if ip else self.host == "localhost"

    def for_others(self) -> "Address":
        """Where others find a socket that is bound here."""
        ip = as_ip(self.host)
        return Address(socket.gethostname(), self.port) if ip and ip.is_unspecified else self


def as_ip(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


DEFAULT_API = Address("127.0.0.1", 7610)
DEFAULT_GOSSIP = Address("127.0.0.1", 7710)
# For each token's name. An import of fifty million votes fits the second.
REQUESTS_PER_MINUTE = 1_200_000
MIB_PER_HOUR = 16_384


@dataclass(frozen=True, kw_only=True)
class Config:
    name: str
    data: Path
    cluster: str = "gerede"
    api: Address = DEFAULT_API
    gossip: Address | None = None
    join: Sequence[Address] = ()
    advertise: Address | None = None
    advertise_api: str | None = None
    # The first signs, and all are accepted. With none, the node runs alone.
    secrets: Sequence[str] = field(default=(), repr=False)
    auth: Literal["required", "off"] | None = None
    allow_hosts: Sequence[str] = ()
    allow_faults: bool = False
    tls_cert: Path | None = None
    tls_key: Path | None = None
    model: str | None = None
    requests_per_minute: int = REQUESTS_PER_MINUTE
    mib_per_hour: int = MIB_PER_HOUR

    def __post_init__(self) -> None:
        for option, name in (("--name", self.name), ("--cluster", self.cluster)):
            try:
                normal_name(name)
            except ValueError as error:
                raise SetupError(f"{option}: {error}") from None
        hint = "set GEREDE_SECRET or --secret-file (`gerede keygen` makes one)"
        if not self.secrets and (self.gossip or self.join):
            raise SetupError(f"gossip needs the cluster secret: {hint}")
        if not self.secrets and self.needs_token:
            raise SetupError(
                f"the API on {self.api} needs tokens, and tokens need the cluster secret: {hint}."
                " To let anyone who can reach it do anything, give --auth off"
            )
        if self.tls_key and not self.tls_cert:
            raise SetupError("--tls-key goes with --tls-cert")

    @property
    def needs_token(self) -> bool:
        return self.auth == "required" if self.auth else not self.api.is_loopback

    @property
    def gossip_address(self) -> Address:
        """Where peers dial this node."""
        return self.advertise or (self.gossip or DEFAULT_GOSSIP).for_others()

    @property
    def api_url(self) -> str:
        scheme = "https" if self.tls_cert else "http"
        return self.advertise_api or f"{scheme}://{self.api.for_others()}"
