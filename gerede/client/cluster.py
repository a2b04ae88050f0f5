"""Looking at nodes and steering them. One address is enough: a node relays to its peers."""

from collections.abc import Collection

import msgspec

from gerede.client.answers import ErasurePreview, Status
from gerede.client.core import Time
from gerede.client.reads import SURVEY_TIMEOUT_S, Reads
from gerede.errors import Forbidden, Invalid, NotFound, NotYetHeld, PeerUnreachable


class Cluster(Reads):
    async def status(self, node: str | None = None) -> Status:
        """The state of the node in use, or of the peer named."""
        return await self._one(Status, "status", node=node)

    async def nodes(self) -> dict[str, Status | None]:
        """Every node's state, by name. None stands for a node that does not answer."""
        own = await self.status()
        nodes: dict[str, Status | None] = {own.node: own}
        for peer in own.peers:
            try:
                nodes[peer.node] = await self.status(peer.node)
            # It may have yet to hear of the space.
            except (PeerUnreachable, NotFound):
                nodes[peer.node] = None
        return dict(sorted(nodes.items(), key=lambda item: (len(item[0]), item[0])))

    async def spaces(self) -> list[str]:
        """The names of those that this client may use."""
        return [it["name"] for it in (await self.get("spaces"))["items"]]

    async def create_space(self, name: str) -> None:
        """Raises `Conflict` if there is one of that name."""
        await self.request("POST", "spaces", body={"name": name})

    async def delete_space(self, name: str) -> None:
        """Removes a space from every disk, for good. Its tokens stop working."""
        await self.request("DELETE", "spaces", name)

    async def preview_erasure(
        self, /, target: str | None = None, **named: str | None
    ) -> ErasurePreview:
        """What `erase` would take from the node in use."""
        query = {"target": target, **named, "timeout": SURVEY_TIMEOUT_S}
        return await self._one(ErasurePreview, "erasures", "preview", **query)

    async def erased(self, erasure: str) -> dict[str, bool | None]:
        """By node: whether it has carried an erasure out, or None if it does not answer."""
        finished: dict[str, bool | None] = {}
        for name in await self.nodes():
            try:
                await self.get("records", erasure, node=name, after=erasure, timeout=0)
                finished[name] = True
            except (NotYetHeld, NotFound):
                finished[name] = False
            except PeerUnreachable:
                finished[name] = None
        return finished

    async def digest(
        self, node: str | None = None, *, rebuild: bool = False, as_of: Time = None
    ) -> str:
        """A hash of all a node's answers. With `rebuild`, computed from its records alone."""
        query = {"rebuild": rebuild, "as_of": as_of, "timeout": SURVEY_TIMEOUT_S}
        return str((await self.get("answers", "digest", node=node, **query))["digest"])

    async def set_faults(
        self,
        node: str | None = None,
        *,
        block: Collection[str] = (),
        drop: float = 0.0,
        delay_ms: float = 0.0,
        clock_skew_ms: int = 0,
    ) -> None:
        """Replaces the faults that a node suffers. It must run with `--allow-faults`."""
        faults = {
            "block": block,
            "drop": drop,
            "delay_ms": delay_ms,
            "clock_skew_ms": clock_skew_ms,
        }
        await self.request("PUT", "faults", body=faults, node=node)

    async def partition(self, *sides: Collection[str]) -> list[list[str]]:
        """Cuts the gossip between the sides, and returns them. Nodes left out make one more."""
        nodes = await self.nodes()
        parts = _sides(sides, nodes)
        faults = {name: status.faults for name, status in nodes.items() if status}
        if strict := [name for name in faults if faults[name] is None]:
            raise Forbidden(f"started without --allow-faults: {', '.join(strict)}")
        for side in parts:
            others = [name for name in nodes if name not in side]
            for name in side:
                if present := faults.get(name):
                    changed = msgspec.structs.replace(present, block=others)
                    await self.request("PUT", "faults", body=changed, node=name)
        return parts

    async def heal(self) -> list[str]:
        """Ends all injected faults, and returns the nodes that did not answer."""
        nodes = await self.nodes()
        for name, status in nodes.items():
            if status and status.faults:
                await self.set_faults(name)
        return [name for name, status in nodes.items() if status is None]

    async def remove(self, node: str) -> None:
        """Strikes a dead node off every node's list of peers."""
        await self.request("DELETE", "peers", node)


def _sides(given: Collection[Collection[str]], nodes: Collection[str]) -> list[list[str]]:
    sides = [[side] if isinstance(side, str) else list(side) for side in given]
    named = [name for side in sides for name in side]
    for name in named:
        if name not in nodes:
            raise Invalid(f"there is no node {name!r}; the cluster has {', '.join(nodes)}")
        if named.count(name) > 1:
            raise Invalid(f"{name!r} is named twice")
    sides = [side for side in (*sides, [name for name in nodes if name not in named]) if side]
    if len(sides) < 2:
        raise Invalid("a partition has at least two sides")
    return sides
