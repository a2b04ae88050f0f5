"""A simulated cluster: its machines, what can befall them, and the checks that span them."""

import re
import shutil
from collections.abc import Iterable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import apsw
import msgspec

from gerede.errors import Damaged, ScenarioError
from gerede.gossip.replica import Settings
from gerede.records.blocks import encode
from gerede.records.requests import parse
from gerede.simulator import questions
from gerede.simulator.network import Cut, Network, Weather
from gerede.simulator.process import (
    Machine,
    Phase,
    Process,
    Repairing,
    Request,
    Surroundings,
    with_query,
)
from gerede.simulator.report import Belief, Cost, Moment, Report, brief
from gerede.simulator.scheduler import Scheduler
from gerede.simulator.witness import Ask, Disk, Invariant, Violation, Witness
from gerede.space import LOG_FILE, scrub
from gerede.work import finish

MAX_NODES = 500
DEADLINE_S = 120.0
# Every node starts several rounds in this time.
_QUIET_S = 2.0
_SEEDS = 3
_CLUSTER = "simulated"
# Each damaged file may come to light only when the one before has been repaired.
_MAX_REPAIRS = 40


class World:
    def __init__(self, directory: Path, seed: int, push: bool = True) -> None:
        self.report = Report(seed)
        self.rng = Random(seed)
        self.scheduler = Scheduler()
        self.network = Network(self.scheduler, self.rng)
        self.witness = Witness()
        self.push = push
        # All three by address, which is what a scenario calls a node.
        self.machines: dict[str, Machine] = {}
        self.running: dict[str, Process] = {}
        self.backups: dict[str, Disk] = {}
        self.requests: list[Request] = []
        # The ids that a scenario has given names to.
        self.labels: dict[str, str] = {}
        # The paths that the timeline follows, each with what it last showed.
        self.watched: dict[str, list[Belief]] = {}
        self._directory = directory
        self._made = 0
        # By which of its scrubs a process must have found what was done to it.
        self._scrubs_needed: dict[Process, int] = {}
        self._past_rounds = 0

    def close(self) -> None:
        for process in self.running.values():
            process.close()

    def tell(self, event: str, beliefs: Iterable[Belief] = ()) -> None:
        self.report.timeline.append(Moment(round(self.scheduler.now_s, 3), event, list(beliefs)))

    # Machines.

    def machine(self, node: str) -> Machine:
        if node not in self.machines:
            raise ScenarioError(f"there is no node {node!r}, only {brief(list(self.machines))}")
        return self.machines[node]

    def process(self, node: str) -> Process:
        if self.machine(node).address not in self.running:
            raise ScenarioError(f"{node} is down; start it first")
        return self.running[node]

    def add(self, node: str, original: Machine | None = None) -> None:
        """Starts a new node, or one on a copy of another's directory."""
        if node in self.machines:
            raise ScenarioError(f"there is a node {node!r} already")
        if len(self.machines) == MAX_NODES:
            raise ScenarioError(f"a simulation has at most {MAX_NODES} nodes")
        self._made += 1
        machine = self.machines[node] = Machine(node, node, self._directory / str(self._made))
        if original:
            shutil.copytree(original.directory, machine.directory)
            machine.name, machine.disk = original.name, original.disk.copy()
            machine.was_flipped = original.was_flipped
        self.start(node)

    def start(self, node: str) -> None:
        machine = self.machine(node)
        if node in self.running:
            raise ScenarioError(f"{node} is running already")
        seeds = list(self.machines)[:_SEEDS]
        settings = Settings(_CLUSTER, machine.name, node, f"http://{node}", seeds, self.push)
        around = Surroundings(self.scheduler, self.network, self.witness, self.rng)
        self.running[node] = Process(machine, settings, around)

    def stop(self, node: str, orderly: bool = False) -> Machine:
        if process := self.running.pop(node, None):
            self._past_rounds += process.replica.rounds_finished
            process.end(orderly)
        return self.machine(node)

    def set_trap(self, node: str, phase: Phase) -> None:
        def crash() -> None:
            self.tell(f"{node} crashes just after the {phase} of a write")
            self.stop(node)

        self.process(node).trap = phase, crash

    def back_up(self, node: str) -> None:
        """As `gerede backup` does, it keeps the last one if the new one is damaged."""
        machine = self.machine(node)
        with suppress(Damaged, Repairing):
            _copy_log(
                machine, self.running.get(node), draft := machine.directory.with_suffix(".new")
            )
            finish(scrub(draft))
            draft.replace(_backup_of(machine))
            self.backups[node] = machine.disk.copy()

    def flip(self, node: str, name: str) -> None:
        """In a file at rest, or behind the back of a node that has it open."""
        machine = self.machine(node)
        path, machine.was_flipped = machine.directory / name, True
        if name == LOG_FILE:
            machine.disk.flips += 1
            # Otherwise a short story's records would all be in the write-ahead log.
            with suppress(apsw.Error), closing(apsw.Connection(str(path))) as db:
                db.pragma("wal_checkpoint", "truncate")
        # Drawn apart from the content, whose layout need not follow from the seed.
        share, bit = self.rng.random(), self.rng.randrange(8)
        with suppress(FileNotFoundError), path.open("r+b") as file:
            content = file.read()
            # Most of a small file is empty space.
            if used := [match.start() for match in re.finditer(b"[^\0]", content)]:
                file.seek(at := used[int(share * len(used))])
                file.write(bytes([content[at] ^ 1 << bit]))
        if process := self.running.get(node):
            self._scrubs_needed[process] = process.space.status().upkeep.scrubs + 2

    def restore(self, node: str) -> None:
        """Leaves the views in place: the store must notice that they are of another history."""
        if self.machine(node).address not in self.backups:
            raise ScenarioError(f"{node} has no backup yet")
        machine = self.stop(node)
        for file in machine.directory.glob(f"{LOG_FILE}*"):
            file.unlink()
        shutil.copy(_backup_of(machine), machine.directory / LOG_FILE)
        machine.disk = self.backups[node].copy()
        self.start(node)

    def wipe(self, node: str) -> None:
        machine = self.stop(node)
        shutil.rmtree(machine.directory)
        machine.disk = Disk()
        self.start(node)

    def retire(self, node: str) -> None:
        machine = self.stop(node, orderly=True)
        del self.machines[node]
        self.backups.pop(node, None)
        for process in list(self.running.values())[:1]:
            process.space.act(process.replica.remove(machine.name, process.now()))

    # Clients.

    def write(self, node: str, records: Any, copies: int = 1) -> Request:
        """Sends a write, and does not wait for its answer."""
        request = self.process(node).write(
            Request(msgspec.json.decode(encode(parse(encode(records)))), copies)
        )
        self.requests.append(request)
        return request

    def beliefs(self, path: str, nodes: Iterable[str] = ()) -> list[Belief]:
        """The answers of these nodes, or of all that run, with equal ones together."""
        sides: dict[bytes, list[str]] = {}
        for node in nodes or [it for it in self.machines if it in self.running]:
            process = self.process(node)
            try:
                body = _status(process) if path == "status" else process.ask(questions.target(path))
            except Repairing:
                body = encode({"error": "it is repairing a damaged file"})
            sides.setdefault(body, []).append(node)
        return [Belief(side, msgspec.json.decode(body)) for body, side in sides.items()]

    def observe(self) -> None:
        for path, shown in self.watched.items():
            if (beliefs := self.beliefs(path)) != shown:
                self.watched[path] = beliefs
                self.tell(path, beliefs)

    # The way to agreement.

    def meet(self) -> None:
        """Waits until every node has every other on its list."""

        def met() -> bool:
            lists = [process.replica.membership for process in self.running.values()]
            same = len({it.fingerprint() for it in lists}) == 1
            return same and len(lists[0].all()) >= len(lists)

        if not self.scheduler.run_until(met, DEADLINE_S):
            raise Violation("converges", f"the nodes have not all met after {DEADLINE_S:g} s")

    def heal(self) -> None:
        self.network.cut, self.network.weather = Cut(), Weather()

    def agrees(self) -> bool:
        processes = self.running.values()
        if any(process.is_busy for process in processes):
            return False
        return len({process.space.status().digest for process in processes}) <= 1

    def settle(self) -> Cost:
        """Waits until the running nodes hold the same records, and owe no deliveries."""
        before = self._meter()
        if not self.scheduler.run_until(self.agrees, DEADLINE_S):
            held = {node: it.space.status().records for node, it in self.running.items()}
            raise Violation("converges", f"records held after {DEADLINE_S:g} s: {brief(held)}")
        cost = self._spent_since(before)
        self.report.convergence += cost
        if cost.seconds:
            self.tell(f"the nodes agree, after {cost}")
        self.observe()
        return cost

    def fall_idle(self) -> Cost:
        """Waits for a stretch in which no frame has news, and returns what that stretch cost."""
        deadline_s = self.scheduler.now_s + DEADLINE_S
        while (start_s := self.scheduler.now_s) < deadline_s:
            before = self._meter()
            self.scheduler.run_until(partial(self._busy_since, start_s), _QUIET_S)
            if not self._busy_since(start_s) and self.agrees():
                return self._spent_since(before)
        raise Violation("falls_idle", f"the nodes still exchange news after {DEADLINE_S:g} s")

    def audit(self, node: str, as_of: str | None = None) -> None:
        """Checks a node that has no write under way against the witness, and against a rebuild.

        Raises `Repairing` if that brings damage to light.
        """
        process = self.process(node)
        machine = process.machine
        process.check_log()
        self.witness.check_answers(node, machine.disk, process.ask)
        targets = questions.survey(machine.disk.records.values())
        if as_of:
            targets = [with_query(it, f"as_of={as_of}") for it in targets]
        fresh = Machine("rebuilt", machine.name, self._directory / "rebuilt", machine.disk.copy())
        fresh.was_flipped = machine.was_flipped
        fresh.directory.mkdir()
        try:
            _copy_log(machine, process, fresh.directory / LOG_FILE)
            # In surroundings of its own, where no time passes, it only answers.
            scheduler, rng = Scheduler(), Random(0)
            around = Surroundings(scheduler, Network(scheduler, rng), self.witness, rng)
            with closing(Process(fresh, Settings(_CLUSTER, "rebuilt"), around)) as rebuilt:
                if not rebuilt.space.status().upkeep.log_repairs:
                    _compare("equals_rebuild", targets, {node: process.ask, "rebuilt": rebuilt.ask})
        finally:
            shutil.rmtree(fresh.directory)

    def conclude(self) -> None:
        """Ends every fault but the clocks' errors, and checks all that must then hold."""
        self.heal()
        for node, machine in self.machines.items():
            machine.failing_commits = 0
            if node not in self.running:
                self.start(node)
            self.running[node].trap = None
        for _ in range(_MAX_REPAIRS):
            with suppress(Repairing):
                return self._check_all()
        raise Violation("converges", "the nodes keep finding damage")

    def _check_all(self) -> None:
        if not self.scheduler.run_until(self._is_scrubbed, DEADLINE_S):
            raise Violation("converges", f"a log has not been scrubbed after {DEADLINE_S:g} s")
        self.settle()
        idle, report = self.fall_idle(), self.report
        node, process = next(iter(self.running.items()))
        disk = process.machine.disk
        self.audit(node)
        for it in self.running.values():
            it.check_log()
        asks: dict[str, Ask] = {other: it.ask for other, it in self.running.items()}
        _compare("same_answers", questions.survey(disk.records.values()), asks)
        self.witness.check_delivered(disk, process.ask, {it.name for it in self.machines.values()})
        report.nodes, report.records = len(self.running), len(disk.records)
        report.digest = process.space.status().digest
        report.idle_bytes_per_node_s = round(idle.bytes / idle.seconds / report.nodes)

    def _is_scrubbed(self) -> bool:
        return all(
            it.space.status().upkeep.scrubs >= self._scrubs_needed.get(it, 1)
            for it in self.running.values()
            if it.machine.disk.flips
        )

    def _busy_since(self, time_s: float) -> bool:
        return self.network.busy_s > time_s

    def _meter(self) -> Cost:
        rounds = sum(it.replica.rounds_finished for it in self.running.values())
        network = self.network
        return Cost(
            self.scheduler.now_s, self._past_rounds + rounds, network.messages, network.bytes
        )

    def _spent_since(self, then: Cost) -> Cost:
        now = self._meter()
        return Cost(
            round(now.seconds - then.seconds, 3),
            round((now.rounds - then.rounds) / max(1, len(self.running)), 2),
            now.messages - then.messages,
            now.bytes - then.bytes,
        )


def _backup_of(machine: Machine) -> Path:
    return machine.directory.with_suffix(".backup")


def _copy_log(machine: Machine, process: Process | None, target: Path) -> None:
    if process:
        target.write_bytes(process.ask("backup"))
    else:
        shutil.copy(machine.directory / LOG_FILE, target)


def _status(process: Process) -> bytes:
    peers = process.replica.peers()
    return encode(
        {
            "records": process.space.status().records,
            "unreachable": [it.node for it in peers if it.state != "alive"],
            "clashes": process.replica.mesh.clashes(),
        }
    )


def _compare(invariant: Invariant, paths: list[str], nodes: dict[str, Ask]) -> None:
    for path in paths:
        replies = {ask(path): name for name, ask in nodes.items()}
        if len(replies) > 1:
            shown = "".join(
                f"\n  {name}: {body[:2000].decode(errors='replace')}"
                for body, name in replies.items()
            )
            raise Violation(invariant, f"the answers to {path} differ:{shown}")
