"""A monitor notices that an agent has begun to repeat itself, and tells it to stop.

Start `gerede dev`, then run this file. The agent only keeps a journal; the cluster raises the alarm
and lowers the agent's weight.
"""

import itertools
import threading
import time

from gerede import Client

AGENT = f"coder-{time.time_ns() // 1_000_000}"
STOP = f"{AGENT}/stop"
PROGRESS = [
    ("read", "Read the bug report: totals are a cent short for some baskets."),
    ("search", "Searched for rounding, and found it in pricing.py and in tax.py."),
    ("test", "Wrote a test with three items at 0.35 each. It fails as reported."),
    ("edit", "Moved the rounding from each line to the sum."),
]
RUT = ("test", "Ran the tests again. The import of decimal_utils failed. I will run them again.")


def work() -> None:
    with Client(source=AGENT) as agent:
        agent.listen()
        for action, text in itertools.chain(PROGRESS, itertools.repeat(RUT, 100)):
            agent.journal(text, action=action)
            print(f"agent (weight {agent.trust(AGENT).weight:.2f}): {text}\n", end="")
            if agent.knows(AGENT, STOP, wait=0.2):
                print(f"agent: stopping, because {agent.fact(STOP).body}")
                return


with Client(source="monitor") as monitor:
    # Taking the cursor first means that no alarm can slip by before the stream opens.
    cursor = monitor.cursor()
    worker = threading.Thread(target=work)
    worker.start()
    for event in monitor.events(cursor=cursor, kinds=["alarm"], agent=AGENT):
        if "looping" in event.data["alarms"]:
            repeated = sum(step.repeated for step in monitor.coherence(AGENT, limit=10))
            monitor.announce(STOP, f"the monitor saw it looping: {repeated} repeated steps")
            break
    worker.join()
