"""Five agents work on one incident while the network between them is cut.

Start `gerede dev`, then run this file. The lead, the scout and the intern use n1; the probe and the
fixer use n2 and n3, on the other side of the cut.
"""

import asyncio
import time
from contextlib import AsyncExitStack

from gerede import AsyncClient

CASE = f"checkout-{time.time_ns() // 1_000_000}"
DIAGNOSED, FIXED = f"{CASE}/diagnosed", f"{CASE}/fixed"
HOMES = {"lead": "n1", "scout": "n1", "intern": "n1", "probe": "n2", "fixer": "n3"}
# Of twenty earlier diagnoses.
RIGHT = {"probe": 19, "scout": 13, "intern": 7}


async def prepare(lead: AsyncClient) -> None:
    # These writes return once all three nodes have them.
    lead.copies = 3
    await lead.define("incident", {"status": "latest", "cause": "fused"})
    outcomes = (
        {"agent": agent, "score": int(attempt < right)}
        for agent, right in RIGHT.items()
        for attempt in range(20)
    )
    await lead.write_many("outcomes", outcomes)
    await lead.set_slot("incident", CASE, "status", "open")
    lead.copies = 1


async def fix(fixer: AsyncClient) -> None:
    await fixer.wait_for(DIAGNOSED, announcer="lead", timeout=60)
    cause = (await fixer.fact(DIAGNOSED)).body["cause"]
    print(f"fixer: the lead says {cause}; fixing that")
    await fixer.announce(FIXED)


async def show(when: str, agent: AsyncClient) -> str:
    cause = (await agent.case("incident", CASE))["cause"]
    sides = (f"{it.value} {it.belief:.2f} ({', '.join(it.sources)})" for it in cause.candidates)
    print(f"{when}, the {agent.source} sees: {'; '.join(sides)}")
    return str(cause.value)


async def main() -> None:
    async with AsyncExitStack() as stack:
        network = await stack.enter_async_context(AsyncClient())
        status = await network.status()
        urls = {status.node: network.url} | {peer.node: peer.api for peer in status.peers}
        lead, scout, intern, probe, fixer = [
            await stack.enter_async_context(AsyncClient(urls[node], source=name))
            for name, node in HOMES.items()
        ]
        await prepare(lead)
        fixing = asyncio.create_task(fix(fixer))

        await network.partition(["n1"], ["n2", "n3"])
        await scout.set_slot("incident", CASE, "cause", "dns", note="lookups look slow")
        await intern.set_slot("incident", CASE, "cause", "dns", note="it is always DNS")
        finding = await probe.set_slot("incident", CASE, "cause", "disk full", note="ENOSPC")
        await show("during the cut", lead)
        await show("during the cut", probe)

        await network.heal()
        # `after` holds a request until the node has that record.
        await lead.get("status", after=finding, timeout=60)
        cause = await show("after the heal", lead)
        await lead.announce(DIAGNOSED, {"cause": cause})

        await fixing
        await lead.wait_for(FIXED, timeout=60)
        await lead.resolve_slot("incident", CASE, "cause", cause)
        await lead.set_slot("incident", CASE, "status", "done")
        await lead.close_case("incident", CASE)
        print("lead: closed. The resolution has scored everyone who took a side:")
        for agent in RIGHT:
            trust = await lead.trust(agent)
            print(f"  {agent:7} weight {trust.weight:.2f} after {trust.rating.outcomes} outcomes")


asyncio.run(main())
