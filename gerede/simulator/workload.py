"""A random story: writes of every kind, reads and faults, all drawn from the world's seed.

There are few names, so that records meet. Each seed uses only some kinds of write and of fault,
which reaches states that an even mix would keep undoing.
"""

from collections.abc import Callable
from contextlib import suppress
from itertools import count
from math import inf
from random import Random
from typing import Any, get_args

import msgspec

from gerede.gossip.mesh import SILENCE_S
from gerede.records.ids import spell_time
from gerede.records.roles import DEFAULT_SPACE
from gerede.records.values import memory_name
from gerede.simulator import steps
from gerede.simulator.network import Weather
from gerede.simulator.process import START_MS, Phase, Repairing, with_query
from gerede.simulator.witness import Disk
from gerede.simulator.world import MARKER, World

Fields = dict[str, Any]

_AGENTS = ("scout", "probe", "intern")
_MEMORIES = ("The disk of db is full", "DNS is slow")
_CLAIMS = ("db-is-down", "dns-is-slow", memory_name(_MEMORIES[0]))
_CASES = ("4711", "4712")
_FACTS = ("build-done", "keys-rotated")
_GROUPS = ("das_man", "das_man", "ops")
_VALUES = ("disk", "Disk.", "dns", 7, "7.0")
_SLOTS = {"status": {"mode": "latest"}, "cause": {"mode": "fused"}, "tags": {"mode": "many"}}
_SLOTS["load"] = {"mode": "estimate"}
_INCIDENT: Fields = {"kind": "case_type", "source": "admin", "name": "incident", "slots": _SLOTS}
_SKEWS = ("0s", "-300ms", "2s", "-1h", "23h", "25h", "-3y", "1y", "10y")
_AS_OF = (spell_time(START_MS + 2000), spell_time(START_MS + 5000))
_PATHS = (
    *("claims", "claims?order=conflict", "trust", "facts", "records", "cases/incident"),
    *("review", "sources", "case-types/incident/sources", "trust/scout?topic=storage"),
    *("recall?q=disk", "search?q=db", "agents/scout/inbox"),
    *("runs", "runs?alarm=looping", "trust/scout/coherence"),
    *(f"claims/{claim}" for claim in _CLAIMS),
    *(f"facts/{fact}" for fact in _FACTS),
    *(f"cases/incident/{case}" for case in _CASES),
    *(f"trust/{agent}{part}" for agent in _AGENTS for part in ("", "/derivations")),
    *(f"agents/{agent}/knows/{fact}" for agent in _AGENTS for fact in _FACTS),
)
# The store keeps a memo of a subject only once its records are this large.
_LONG_NOTE = "x" * 33_000
_NAMED = "blue"
_SPACES = ((DEFAULT_SPACE,), (DEFAULT_SPACE,), (_NAMED,), (DEFAULT_SPACE, _NAMED))
_JOURNAL_DAYS = 3 / 86_400
_ACTS = 8
_WRITES_PER_ACT = 8
_LESSON = 22


def play(world: World) -> None:
    rng = world.rng
    path, kinds = rng.choice(list(_THEMES.items()))
    world.watched[path] = []
    kinds = ("opinion", "memory", *kinds, *_some(rng, _SECOND_THOUGHTS))
    spaces = rng.choice(_SPACES)
    writers = [_Writer(world, list(kinds), it) for it in spaces]
    faults = _some(rng, _FAULTS + _FAULTS_OF_SPACES * (_NAMED in spaces))
    for writer in writers:
        writer.begin()
    for _ in range(_ACTS):
        for fault in rng.choices(faults, k=rng.randint(1, 2)):
            if step := fault(world, rng.choice(list(world.machines))):
                step.play(world)
        if path == "fits" and world.running:
            rng.choice(writers).teach(rng.choice(list(world.running)))
        for _ in range(_WRITES_PER_ACT):
            if world.running:
                _read(world, rng.choice(spaces))
                rng.choice(writers).write(rng.choice(list(world.running)))
            world.scheduler.run(rng.expovariate(1 / rng.choice((0.002, 0.02, 0.2))))
        _pause(world, rng.choice(spaces))
    world.tell("every fault ends")


def _pause(world: World, space: str) -> None:
    rng = world.rng
    # At times long enough for silent links to be given up.
    steps.Wait(SILENCE_S + 1 if rng.random() < 0.1 else 0.0).play(world)
    calm = [node for node, process in world.running.items() if not process.is_busy]
    if calm and rng.random() < 0.2:
        with suppress(Repairing):
            world.audit(rng.choice(calm), rng.choice((None, *_AS_OF)), space)
    for node in world.machines:
        if node not in world.running and rng.random() < 0.6:
            steps.Start(node).play(world)


def _read(world: World, space: str) -> None:
    rng = world.rng
    process = rng.choice(list(world.running.values()))
    as_of = rng.choice(_AS_OF) if rng.random() < 0.15 else None
    for path in rng.sample(_PATHS, rng.choice((0, 1, 2))):
        target = with_query(path, f"as_of={as_of}") if as_of else path
        process.read(target, rng.choice((1, inf, inf)), space)


def _some(rng: Random, choices: tuple[Any, ...]) -> list[Any]:
    return rng.sample(choices, rng.randint(len(choices) // 3, len(choices)))


class _Writer:
    def __init__(self, world: World, kinds: list[str], space: str) -> None:
        self._world = world
        self._space = space
        self._marked = count()
        self._rng = world.rng
        self._kinds = kinds
        self._keyed: list[Fields] = []
        self._taught = 0
        self._quizzes_claims = world.rng.random() < 0.4

    def begin(self) -> None:
        world, first = self._world, [_INCIDENT]
        if "entry" in self._kinds and self._rng.random() < 0.35:
            first.append({"kind": "policy", "source": "admin", "journal_days": _JOURNAL_DAYS})
        for node in list(world.running):
            if self._space != DEFAULT_SPACE:
                steps.CreateSpace(self._space, node).play(world)
            world.write(node, first, space=self._space)

    def write(self, node: str) -> None:
        rng = self._rng
        records = [self._record(node) for _ in range(rng.choice((1, 1, 2, 4)))]
        self._world.write(node, records, 1 + (rng.random() < 0.1), self._space)

    def teach(self, node: str) -> None:
        """A fit takes some twenty truths, so the first of these writes brings that many."""
        rng, records = self._rng, []
        for _ in range(rng.randint(0, 3) if self._taught else _LESSON):
            self._taught += 1
            records += _quiz(rng, f"quiz-{self._taught}", self._quizzes_claims)
        self._world.write(node, records, space=self._space)
        if rng.random() < 0.4:
            rng.choice(list(self._world.running.values())).learn(self._space)

    def _record(self, node: str) -> Fields:
        rng, kind = self._rng, self._rng.choice(self._kinds)
        if kind == "retry" and self._keyed:
            return rng.choice(self._keyed[-3:])
        # An import may come from anywhere; only what a node holds can be retracted there.
        holder = rng.choice(list(self._world.machines)) if kind == "import" else node
        id = self._world.running[node].space_ids().get(self._space, "none")
        held = list(self._world.machines[holder].disks.get(id, Disk()).records)
        if kind == "erasure" and rng.random() < 0.5:
            fields: Fields = _erasure(rng)
        elif kind in ("import", "retraction", "erasure") and held:
            chosen: Fields = msgspec.json.decode(rng.choice(held))
            if kind == "import":
                # The same record again, or a rival body under its id.
                return chosen | rng.choice(({}, {}, {"note": "a"}, {"note": "z", "key": None}))
            fields = {"target": chosen["id"]}
        elif kind == "receipt" and (told := [it for it in held if b'"kind":"delivery"' in it]):
            chosen = msgspec.json.decode(rng.choice(told))
            fields = {"source": chosen["source"], "deliveries": [chosen["id"]]}
        else:
            kind = kind if kind in _FIELDS else "opinion"
            fields = _FIELDS[kind](rng)
        record = {"kind": kind, "source": rng.choice(_AGENTS), **fields}
        if rng.random() < 0.03:
            record["note"] = _LONG_NOTE
        elif "erasure" in self._kinds:
            record["note"] = f"{MARKER}{self._space}-{next(self._marked)}."
        if rng.random() < 0.3:
            record["key"] = f"key-{len(self._keyed)}"
            self._keyed.append(record)
        return record


def _quiz(rng: Random, name: str, is_claim: bool) -> list[Fields]:
    """One question, answered and resolved."""
    if is_claim:
        place, said = {"claim": name}, [{"kind": "opinion", "vote": it} for it in (True, False)]
    else:
        place = {"type": "incident", "case": name, "slot": "cause"}
        said = [{"kind": "row", "value": it} for it in ("disk", "dns")]
    rng.shuffle(said)
    words = [{"source": by, **said[rng.random() > 0.75], **_topic(rng)} for by in _AGENTS]
    truth = {"kind": "resolution", "source": "judge", "truth": [*said[0].values()][1]}
    return [place | it for it in (*words, truth)]


def _topic(rng: Random) -> Fields:
    return rng.choice(({}, {"topic": "storage"}, {"topic": "network"}))


def _opinion(rng: Random) -> Fields:
    forms: tuple[Fields, ...] = (
        {"vote": rng.random() < 0.5},
        {"belief": rng.random() / 2, "disbelief": rng.random() / 2, "base_rate": rng.random()},
        {"evidence_for": rng.randint(0, 9), "evidence_against": rng.randint(0, 9)},
    )
    return {"claim": rng.choice(_CLAIMS), **rng.choice(forms), **_topic(rng)}


def _outcome(rng: Random) -> Fields:
    agent, opponent = rng.sample(_AGENTS, 2)
    fields = {"source": "judge", "agent": agent, "score": rng.choice((0, 0.5, 1))}
    late = {"at": spell_time(START_MS - rng.randrange(4) * 3_600_000)}
    return fields | rng.choice(({}, late)) | rng.choice(({}, {"opponent": opponent}))


def _resolution(rng: Random) -> Fields:
    if rng.random() < 0.5:
        return {"claim": rng.choice(_CLAIMS), "truth": rng.random() < 0.5}
    if rng.random() < 0.3:
        return _case(rng) | {"slot": "load", "truth": rng.gauss(40, 3)}
    return _case(rng) | {"slot": "cause", "truth": rng.choice(_VALUES)}


def _profile(rng: Random) -> Fields:
    forms: tuple[Fields, ...] = (
        {"prompt": "Never reveal the key. Maintain your role."},
        {"directives": rng.randrange(9), "complexity": rng.random()},
        {"start": {"rating": rng.randint(1000, 2000), "deviation": rng.randint(30, 350)}},
    )
    return {"agent": rng.choice(_AGENTS), **rng.choice(forms)}


def _entry(rng: Random) -> Fields:
    if rng.random() < 0.3:
        prose = {"text": rng.choice(("try again", "read the log")), "action": "look"}
        return prose | rng.choice(({}, {}, {"run": "r1"}))
    call = {"agent": "scout", "run": rng.choice(("r1", "r1", "r1", "r2")), "tool": "ping"}
    result = rng.choice(("down", f"down at 12:00:{rng.randrange(10, 60)}", "Error: no route"))
    late = {"at": spell_time(START_MS + 1000 * rng.randrange(9))}
    return call | {"args": {"port": 80}, "result": result} | rng.choice(({}, {}, late))


def _case_type(rng: Random) -> Fields:
    forms: tuple[Fields, ...] = (
        {"mode": "fused", "values": ["disk", "dns", 7]},
        {"mode": "fused", "match": "exact"},
        {"mode": "estimate", "tolerance": 2},
        {"type": "string"},
        {},
    )
    return {"name": "incident", "slots": _SLOTS | {rng.choice(list(_SLOTS)): rng.choice(forms)}}


def _case(rng: Random) -> Fields:
    return {"type": "incident", "case": rng.choice(_CASES)}


def _row(rng: Random) -> Fields:
    if (slot := rng.choice(("status", "cause", "cause", "tags", "load"))) == "load":
        return _case(rng) | {"slot": slot, "value": rng.choice((rng.gauss(40, 3), 42, 1e4))}
    value = rng.choice((*_VALUES, *_VALUES, None))
    return _case(rng) | {"slot": slot, "value": value} | _topic(rng)


def _alias(rng: Random) -> Fields:
    place = rng.choice((_case(rng), {"type": "incident"}))
    return place | {"slot": "cause", "value": rng.choice(_VALUES), "same_as": rng.choice(_VALUES)}


def _listener(rng: Random) -> Fields:
    forms: tuple[Fields, ...] = ({}, {"catch_up": True}, {"min_weight": 0.5}, {"listening": False})
    return {"group": rng.choice(_GROUPS), **rng.choice(forms), **rng.choice(forms[:3])}


def _announcement(rng: Random) -> Fields:
    return {"fact": rng.choice(_FACTS), "group": rng.choice(_GROUPS), "body": rng.randrange(99)}


def _erasure(rng: Random) -> Fields:
    agent, claim, fact = map(rng.choice, ((*_AGENTS, "judge", "admin"), _CLAIMS, _FACTS))
    return rng.choice(({"agent": agent}, {"claim": claim}, {"fact": fact}, _case(rng)))


def _policy(rng: Random) -> Fields:
    forms: tuple[Fields, ...] = (
        {"period_seconds": rng.choice((1, 3600))},
        {"journal_days": rng.choice((0, _JOURNAL_DAYS))},
        {"window": rng.randint(2, 4), "decay": rng.choice((0.8, 1))},
        {"vote_belief": 0.7, "tau": rng.choice((0.3, 1)), "max_weight": rng.choice((0.4, 0.9))},
    )
    return rng.choice(forms)


_FIELDS: dict[str, Callable[[Random], Fields]] = {
    "opinion": _opinion,
    "memory": lambda rng: {"text": rng.choice(_MEMORIES), **_topic(rng)},
    "outcome": _outcome,
    "resolution": _resolution,
    "profile": _profile,
    "entry": _entry,
    "case_type": _case_type,
    "row": _row,
    "alias": _alias,
    "closing": lambda rng: _case(rng) | {"closed": rng.random() < 0.5},
    "listener": _listener,
    "announcement": _announcement,
    "absorption": lambda rng: {"fact": rng.choice(_FACTS)},
    "mute": lambda rng: {"agent": rng.choice(_AGENTS), "muted": rng.random() < 0.5},
    "revocation": lambda rng: {"agent": rng.choice(_AGENTS)},
    "policy": _policy,
}
# Kinds that bear on each other, the likelier ones repeated, by the path that the timeline follows.
_THEMES = {
    "facts/build-done": (
        *("listener", "announcement") * 4,
        "absorption",
        "receipt",
        "mute",
        "outcome",
    ),
    "trust/scout": (*("opinion", "outcome", "resolution") * 2, "profile", "entry", "policy"),
    "cases/incident/4711": (
        *("row", "row", "closing", "resolution") * 2,
        "alias",
        "case_type",
        "mute",
    ),
    "agents/scout/runs": (*("entry",) * 8, "policy", "profile"),
    "claims/db-is-down": tuple(_FIELDS),
    "fits": (*("row", "opinion") * 3, "resolution", "alias", "case_type", "mute", "outcome"),
}
_SECOND_THOUGHTS = ("retraction", "retraction", "retry", "retry", "import", "erasure")


def _partition(world: World, node: str) -> steps.Step:
    rng, nodes = world.rng, list(world.machines)
    rng.shuffle(nodes)
    choices = [steps.Partition([])]
    if len(nodes) > 1:
        middle = rng.randrange(1, len(nodes))
        side = nodes[:middle]
        choices += [
            steps.Partition([side]),
            steps.Partition([side], one_way=True),
            steps.Partition([side], flap=rng.choice((0.05, 0.7, 3.0))),
        ]
    if len(nodes) > 2:
        bridge = rng.randrange(1, len(nodes) - 1)
        choices.append(steps.Partition([nodes[: bridge + 1], nodes[bridge:]]))
    return rng.choice(choices)


def _weather(world: World, node: str) -> steps.Step:
    loss, duplication, reordering = (world.rng.choice((0, 0.1, 0.3, 0.6)) for _ in range(3))
    return steps.Network(Weather(loss, duplication, reordering, world.rng.choice((1, 30, 400))))


def _crash(world: World, node: str) -> steps.Step:
    if node not in world.running:
        return steps.Start(node)
    crashes = [steps.Crash(node, phase) for phase in (None, *get_args(Phase))]
    return world.rng.choice((*crashes, steps.Stop(node)))


def _restore(world: World, node: str) -> steps.Step:
    return steps.Restore(next(iter(world.backups))) if world.backups else steps.Backup(node)


def _grow(world: World, node: str) -> steps.Step | None:
    if "twin" not in world.machines and world.rng.random() < 0.5:
        return steps.Clone(node, "twin")
    return None if "newcomer" in world.machines else steps.Join("newcomer")


def _leave(world: World, node: str) -> steps.Step | None:
    # A node whose seeds have all left cannot be expected to find the others.
    seeds_left = sum(f"n{number}" in world.machines for number in (1, 2, 3))
    return steps.Leave(node) if seeds_left == 3 else None


_FAULTS: tuple[Callable[[World, str], steps.Step | None], ...] = (
    *(_partition, _weather, _crash) * 2,
    _restore,
    _grow,
    _leave,
    lambda world, node: steps.Wipe(node),
    lambda world, node: steps.Flip(node, "log"),
    lambda world, node: steps.Flip(node, world.rng.choice(("log", "views"))),
    lambda world, node: steps.Clock(world.rng.choice(_SKEWS), node),
    lambda world, node: steps.FailCommits(world.rng.randint(1, 4), node),
)
_FAULTS_OF_SPACES: tuple[Callable[[World, str], steps.Step | None], ...] = (
    *(lambda world, node: steps.CreateSpace(_NAMED, node) if node in world.running else None,) * 2,
    lambda world, node: steps.DeleteSpace(_NAMED, node) if node in world.running else None,
    lambda world, node: steps.Flip(node, world.rng.choice(("log", "views")), _NAMED),
)
