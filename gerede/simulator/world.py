"""A simulated cluster: its machines, what can befall them, and the checks that span them."""

import shutil
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import msgspec

from gerede.errors import ScenarioError
from gerede.gossip.replica import Settings
from gerede.records.blocks import encode
from gerede.records.requests import parse
from gerede.simulator import questions
from gerede.simulator.network import Cut, Network, Weather
from gerede.simulator.process import Machine, Phase, Process, Request, Surroundings
from gerede.simulator.report import Belief, Cost, Moment, Report, brief
from gerede.simulator.scheduler import Scheduler
from gerede.simulator.witness import Disk, Invariant, Violation, Witness
from gerede.store.log import copy_log
from gerede.store.standing import Lens
from gerede.store.store import LOG_FILE
from gerede.store.views import Views
from gerede.store.work import finish

MAX_NODES = 500
DEADLINE_S = 120.0
# Every node starts several rounds in this time.
_QUIET_S = 2.0
_SEEDS = 3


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
        self._past_rounds = 0

    def close(self) -> None:
        for process in self.running.values():
            process.store.close()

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
        self.start(node)

    def start(self, node: str) -> None:
        machine = self.machine(node)
        if node in self.running:
            raise ScenarioError(f"{node} is running already")
        seeds = list(self.machines)[:_SEEDS]
        settings = Settings("simulated", machine.name, node, f"http://{node}", seeds, self.push)
        around = Surroundings(self.scheduler, self.network, self.witness, self.rng)
        process = self.running[node] = Process(machine, settings, around)
        self.witness.check_log(node, machine.disk, process.store)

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
        machine = self.machine(node)
        _backup_of(machine).unlink(missing_ok=True)
        copy_log(machine.directory / LOG_FILE, _backup_of(machine))
        self.backups[node] = machine.disk.copy()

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
            process.remove(machine.name)

    # Clients.

    def write(self, node: str, records: Any, confirm: bool = False) -> Request:
        """Sends a write, and does not wait for its answer."""
        request = self.process(node).write(Request(parse(encode(records)), confirm))
        self.requests.append(request)
        return request

    def beliefs(self, path: str, nodes: Iterable[str] = ()) -> list[Belief]:
        """The answers of these nodes, or of all that run, with equal ones together."""
        sides: dict[bytes, list[str]] = {}
        for node in nodes or [it for it in self.machines if it in self.running]:
            process = self.process(node)
            views = process.store.views
            body = _status(process) if path == "status" else finish(questions.ask(views, path))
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
        return len({process.store.short_digest() for process in processes}) <= 1

    def settle(self) -> Cost:
        """Waits until the running nodes hold the same records, and owe no deliveries."""
        before = self._meter()
        if not self.scheduler.run_until(self.agrees, DEADLINE_S):
            held = {node: it.store.index.totals.records for node, it in self.running.items()}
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
        """Checks a node that has no write under way against the witness, and against a rebuild."""
        store, disk = self.process(node).store, self.machine(node).disk
        self.witness.check_log(node, disk, store)
        self.witness.check_answers(node, disk, store)
        rebuilt = finish(store.rebuilt(Lens.as_of(as_of) if as_of else Lens()))
        views = {f"{node} as of {as_of}" if as_of else node: store.as_of(as_of), "rebuilt": rebuilt}
        _compare("equals_rebuild", questions.survey(disk.records.values()), views)

    def conclude(self) -> None:
        """Ends every fault but the clocks' errors, and checks all that must then hold."""
        self.heal()
        for node, machine in self.machines.items():
            machine.failing_commits = 0
            if node not in self.running:
                self.start(node)
            self.running[node].trap = None
        self.settle()
        idle, report = self.fall_idle(), self.report
        node, process = next(iter(self.running.items()))
        disk, store = process.machine.disk, process.store
        self.audit(node)
        for other, it in self.running.items():
            self.witness.check_log(other, it.machine.disk, it.store)
        views = {other: it.store.views for other, it in self.running.items()}
        _compare("same_answers", questions.survey(disk.records.values()), views)
        self.witness.check_delivered(disk, store, {it.name for it in self.machines.values()})
        report.nodes, report.records = len(self.running), len(disk.records)
        report.digest = store.index.digest
        report.idle_bytes_per_node_s = round(idle.bytes / idle.seconds / report.nodes)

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


def _status(process: Process) -> bytes:
    peers = process.replica.peers()
    return encode(
        {
            "records": process.store.index.totals.records,
            "unreachable": [it.node for it in peers if it.state != "alive"],
            "clashes": process.replica.mesh.clashes(),
        }
    )


def _compare(invariant: Invariant, paths: list[str], views: dict[str, Views]) -> None:
    for path in paths:
        replies = {finish(questions.ask(it, path)): name for name, it in views.items()}
        if len(replies) > 1:
            shown = "".join(
                f"\n  {name}: {body[:2000].decode(errors='replace')}"
                for body, name in replies.items()
            )
            raise Violation(invariant, f"the answers to {path} differ:{shown}")
