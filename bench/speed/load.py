"""Driving a system, and checking what it did."""

import json
import os
import random
import subprocess
import time
from pathlib import Path

SCRIPT = Path(__file__).with_suffix(".lua")
CONNECTIONS = 64
HOT = 1000
COLD = 1_000_000
BULK = 128
WRITES = {"write": 1, "copies": 1, "bulk": BULK, "keyed": BULK}


def wrk(workload, ports, seconds, token=None, connections=CONNECTIONS):
    command = ["wrk", f"-t{len(ports)}", f"-c{connections}", f"-d{seconds}s", "--timeout=30s"]
    command += [f"-s{SCRIPT}", f"http://127.0.0.1:{ports[0]}", "--", workload]
    command += [str(random.randrange(10**9)), *([token] if token else [])]
    environment = os.environ | {"PORTS": " ".join(map(str, ports))}
    output = subprocess.run(command, env=environment, capture_output=True, check=True).stdout
    return checked(workload, json.loads(output.splitlines()[-1]))


def checked(workload, result):
    if result["failed"] or not result["requests"]:
        raise RuntimeError(f"{workload}: not every request succeeded: {result}")
    return result


def rate(system, work, seconds, ports=None):
    """Requests a second; for writes, records a second until they are on every node."""
    system.rest()
    before = system.records()
    result = system.drive(work, ports or system.ports, seconds)
    start = time.monotonic()
    system.converge()
    if work not in WRITES:
        return result["requests"] / result["seconds"]
    records, seconds = result["requests"] * WRITES[work], result["seconds"]
    seconds += time.monotonic() - start
    if (stored := system.records() - before) < records:
        raise RuntimeError(f"{system.name} acknowledged {records} records and holds {stored}")
    return records / seconds
