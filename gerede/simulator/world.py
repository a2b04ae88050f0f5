"""A simulated cluster: its machines, what can befall them, and the checks that span them."""

import re
import shutil
from collections import defaultdict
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
from gerede.records.roles import DEFAULT_SPACE
from gerede.simulator import questions
from gerede.simulator.network import Cut, Network, Weather
from gerede.simulator.process import (
    Machine,
    Phase,
    Process,
    Repairing,
    Request,
    Surroundings,
    name_of,
    with_query,
)
from gerede.simulator.report import Belief, Cost, Moment, Report, brief
from gerede.simulator.scheduler import Scheduler
from gerede.simulator.witness import Ask, Disk, Invariant, Violation, Witness
from gerede.space import LOG_FILE, SPACES_FOLDER, check_backup
from gerede.work import finish

MAX_NODES = 500
# A note that begins so is written once, and once it is erased no file may hold it.
MARKER = "marked:"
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
        self.witnesses = defaultdict[str, Witness](Witness)
        self.push = push
        # All three by address, which is what a scenario calls a node.
        self.machines: dict[str, Machine] = {}
        self.running: dict[str, Process] = {}
        self.backups: dict[str, defaultdict[str, Disk]] = {}
        # The names of the spaces that someone has asked to delete.
        self.deleted: set[str] = set()
        self.requests: list[Request] = []
        # The ids that a scenario has given names to.
        self.labels: dict[str, str] = {}
        # The paths that the timeline follows, each with what it last showed.
        self.watched: dict[str, list[Belief]] = {}
        self._directory = directory
        self._made = 0
        # By which of its scrubs a process must have found what was done to it.
        self._scrubs_needed: dict[tuple[Process, str], int] = {}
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
            machine.name, machine.disks = original.name, original.copy_disks()
            machine.was_flipped = original.was_flipped
        self.start(node)

    def start(self, node: str) -> None:
        machine = self.machine(node)
        if node in self.running:
            raise ScenarioError(f"{node} is running already")
        seeds = list(self.machines)[:_SEEDS]
        settings = Settings(_CLUSTER, machine.name, node, f"http://{node}", seeds, self.push)
        around = Surroundings(self.scheduler, self.network, self.witnesses, self.rng)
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
            draft, disks = machine.directory.with_suffix(".new"), machine.copy_disks()
            if process := self.running.get(node):
                draft.write_bytes(process.ask("backup"))
            else:
                shutil.copy(machine.directory / LOG_FILE, draft)
                disks = defaultdict(Disk, {"": disks[""]})
            finish(check_backup(draft))
            draft.replace(_backup_of(machine))
            self.backups[node] = disks

    def flip(self, node: str, name: str, space: str = DEFAULT_SPACE) -> None:
        """In a file at rest, or behind the back of a node that has it open."""
        machine = self.machine(node)
        id = machine.id_of(space)
        path, machine.was_flipped = machine.folder(id) / name, True
        if not path.exists():
            return
        if name == LOG_FILE:
            machine.disks[id].flips += 1
            # Otherwise a short story's records would all be in the write-ahead log.
            with suppress(apsw.Error), closing(apsw.Connection(str(path))) as db:
                db.pragma("wal_checkpoint", "truncate")
        # Drawn apart from the content, whose layout need not follow from the seed.
        share, bit = self.rng.random(), self.rng.randrange(8)
        with path.open("r+b") as file:
            content = file.read()
            # Most of a small file is empty space.
            if used := [match.start() for match in re.finditer(b"[^\0]", content)]:
                file.seek(at := used[int(share * len(used))])
                file.write(bytes([content[at] ^ 1 << bit]))
        if process := self.running.get(node):
            self._scrubs_needed[process, id] = process.scrubs(id) + 2

    def restore(self, node: str) -> None:
        """Leaves the views in place: the store must notice that they are of another history."""
        if self.machine(node).address not in self.backups:
            raise ScenarioError(f"{node} has no backup yet")
        machine = self.stop(node)
        for pattern in (
            f"{LOG_FILE}*",
            f"{SPACES_FOLDER}/*/{LOG_FILE}*",
            f"{SPACES_FOLDER}/catalog",
        ):
            for file in machine.directory.glob(pattern):
                file.unlink()
        shutil.copy(_backup_of(machine), machine.directory / LOG_FILE)
        machine.disks = self.backups[node]
        self.backups[node] = machine.copy_disks()
        self.start(node)

    def wipe(self, node: str) -> None:
        machine = self.stop(node)
        shutil.rmtree(machine.directory)
        machine.disks.clear()
        self.start(node)

    def retire(self, node: str) -> None:
        machine = self.stop(node, orderly=True)
        del self.machines[node]
        self.backups.pop(node, None)
        for process in list(self.running.values())[:1]:
            process.host.act(process.replica.remove(machine.name, process.now()))

    # Clients.

    def write(
        self, node: str, records: Any, copies: int = 1, space: str = DEFAULT_SPACE
    ) -> Request:
        """Sends a write, and does not wait for its answer."""
        request = self.process(node).write(
            Request(msgspec.json.decode(encode(parse(encode(records)))), copies, space)
        )
        self.requests.append(request)
        return request

    def beliefs(
        self, path: str, nodes: Iterable[str] = (), space: str = DEFAULT_SPACE
    ) -> list[Belief]:
        """The answers of these nodes, or of all that run, with equal ones together."""
        sides: dict[bytes, list[str]] = {}
        for node in nodes or [it for it in self.machines if it in self.running]:
            process = self.process(node)
            try:
                if path == "status":
                    body = _status(process, space)
                else:
                    body = process.ask(questions.target(path), space)
            except Repairing:
                body = encode({"error": "it is repairing a damaged file, or lacks the space"})
            sides.setdefault(body, []).append(node)
        return [Belief(side, msgspec.json.decode(body)) for body, side in sides.items()]

    def open(self, space: str) -> None:
        """On each running node that has it, and for good."""
        holders = [it for it in self.running.values() if it.host.spaces.catalog.named(space)]
        for process in holders:
            process.hold_open(space)

        def is_open() -> bool:
            return all(it.host.spaces.ready(space) or space not in it.space_ids() for it in holders)

        if not self.scheduler.run_until(is_open, DEADLINE_S):
            raise Violation("converges", f"the space {space} does not open")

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
        return (
            len({(it.space().status().digest, it.replica.catalog.digest()) for it in processes})
            <= 1
        )

    def settle(self) -> Cost:
        """Waits until the running nodes hold the same records, and owe no deliveries."""
        before = self._meter()
        if not self.scheduler.run_until(self.agrees, DEADLINE_S):
            held = {node: it.space().status().records for node, it in self.running.items()}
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

    def audit(self, node: str, as_of: str | None = None, space: str = DEFAULT_SPACE) -> None:
        """Checks a node that has no write under way against the witness, and against a rebuild.

        Raises `Repairing` if that brings damage to light.
        """
        process = self.process(node)
        machine, id = process.machine, process.space(space).id
        disk, ask = machine.disks[id], partial(process.ask, space=space)
        process.check_logs()
        self.witnesses[id].check_answers(node, disk, ask)
        targets = questions.survey(disk.records.values())
        if as_of:
            targets = [with_query(it, f"as_of={as_of}") for it in targets]
        fresh = Machine("rebuilt", machine.name, self._directory / "rebuilt")
        fresh.disks[""], fresh.was_flipped = disk.copy(), machine.was_flipped
        fresh.directory.mkdir()
        try:
            (fresh.directory / LOG_FILE).write_bytes(ask("backup"))
            # In surroundings of its own, where no time passes, it only answers.
            scheduler, rng = Scheduler(), Random(0)
            witnesses = defaultdict(Witness, {"": self.witnesses[id]})
            around = Surroundings(scheduler, Network(scheduler, rng), witnesses, rng)
            with closing(Process(fresh, Settings(_CLUSTER, "rebuilt"), around)) as rebuilt:
                if not rebuilt.space().status().upkeep.log_repairs:
                    _compare("equals_rebuild", targets, {node: ask, "rebuilt": rebuilt.ask})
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
        for process, id in self._flipped():
            process.hold_open(name_of(id))
        if not self.scheduler.run_until(self._is_scrubbed, DEADLINE_S):
            raise Violation("converges", f"a log has not been scrubbed after {DEADLINE_S:g} s")
        # First as they are: a space that is closed must catch up too.
        self.settle()
        node, first = next(iter(self.running.items()))
        spaces = first.space_ids()
        for name in spaces:
            self.open(name)
        idle, report = self.fall_idle(), self.report
        for process in self.running.values():
            process.check_logs()
            self._check_files(process)
        for name, id in spaces.items():
            self.audit(node, space=name)
            disk = first.machine.disks[id]
            asks: dict[str, Ask] = {
                other: partial(it.ask, space=name) for other, it in self.running.items()
            }
            _compare("same_answers", questions.survey(disk.records.values()), asks)
            names = {it.name for it in self.machines.values()}
            self.witnesses[id].check_delivered(disk, asks[node], names)
        report.nodes = len(self.running)
        report.records = sum(len(first.machine.disks[id].records) for id in spaces.values())
        report.digest = first.space().status().digest
        report.idle_bytes_per_node_s = round(idle.bytes / idle.seconds / report.nodes)

    def _check_files(self, process: Process) -> None:
        """Only a deletion removes a space, and no file keeps a byte of it or of an erased note."""
        machine, live = process.machine, process.space_ids().values()
        for id, disk in machine.disks.items():
            if id in live and disk.is_deleted:
                raise Violation("stays_erased", f"{process.address} has the space {id} again")
            if id not in live and machine.folder(id).exists():
                raise Violation("stays_erased", f"{process.address} keeps the files of {id}")
            if id not in live and disk.records and name_of(id) not in self.deleted:
                raise Violation("nothing_lost", f"{process.address} has lost the space {id}")
        notes = {it for id in live for it in self.witnesses[id].erased_notes(machine.disks[id])}
        markers = sorted(it.encode() for it in notes if it.startswith(MARKER))
        for file in filter(Path.is_file, machine.directory.rglob("*")) if markers else ():
            if found := next(filter(file.read_bytes().__contains__, markers), None):
                raise Violation("stays_erased", f"{process.address}'s {file.name} holds {found!r}")

    def _flipped(self) -> list[tuple[Process, str]]:
        return [
            (it, id)
            for it in self.running.values()
            for id in it.space_ids().values()
            if it.machine.disks[id].flips
        ]

    def _is_scrubbed(self) -> bool:
        return all(
            it.scrubs(id) >= self._scrubs_needed.get((it, id), 1) for it, id in self._flipped()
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


def _status(process: Process, space: str) -> bytes:
    peers = process.replica.peers()
    return encode(
        {
            "records": process.space(space).status().records,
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
