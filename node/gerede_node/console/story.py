"""The past of the sample team, which runs an online shop. All of it is made up."""

from collections.abc import Iterator
from random import Random
from typing import Any, NamedTuple

Record = dict[str, Any]

# The console shows a label wherever this fact has been announced.
LABEL = "gerede-sample-data"
JUDGE = "reviewer"
HOURS = 30
# Incidents open, and sources speak of them, in this much of the past.
_RECENT_MINUTES = 170


class Member(NamedTuple):
    # How often it is right.
    skill: float
    directives: int


TEAM = {
    "db-probe": Member(0.93, 4),
    "log-reader": Member(0.84, 3),
    "sentry": Member(0.76, 2),
    "planner": Member(0.72, 4),
    "deployer": Member(0.86, 3),
    "fixer": Member(0.74, 1),
    "forecaster": Member(0.90, 2),
    "guesser": Member(0.42, 0),
}
# The forecaster's model goes stale, the fixer is stuck in a loop, and the guesser is erratic.
_STALE_HOURS = 2

# By claim and source: how sure it is, from -1 (false) to 1 (true).
OPINIONS = {
    "database-is-down": {
        "db-probe": -0.8,
        "log-reader": 0.75,
        "sentry": 0.9,
        "fixer": 0.55,
        "planner": -0.3,
        "guesser": 0.98,
    },
    "rollback-is-safe": {"deployer": 0.85, "planner": 0.6, "db-probe": -0.7, "fixer": 0.9},
    "cache-is-stale": {"sentry": 0.7, "log-reader": -0.6, "guesser": -0.9},
    "traffic-will-double-tonight": {"forecaster": 0.95, "planner": -0.75, "sentry": -0.5},
    "payments-are-unaffected": {"db-probe": 0.9, "log-reader": 0.8, "sentry": 0.8, "guesser": -0.9},
    "backups-are-complete": {"db-probe": 0.95, "deployer": 0.8},
    "bots-caused-the-spike": {"guesser": 0.7},
    "certificate-has-expired": {"sentry": -0.9, "deployer": -0.9, "guesser": 0.8},
    "disk-is-full": {"db-probe": -0.9, "log-reader": -0.7, "fixer": 0.8},
}
_NOTES = {
    ("database-is-down", "db-probe"): "The primary answers SELECT 1 in 4 ms",
    ("database-is-down", "sentry"): "Checkout has returned 502 for three minutes",
    ("database-is-down", "log-reader"): "412 connection timeouts in the last minute",
    ("rollback-is-safe", "db-probe"): "The last migration dropped a column",
}
_MEMORIES = {
    "db-probe": "Checkout timed out because the cart service left 198 of 200 connections open",
    "deployer": "Rolling checkout back to 2.13.1 takes four minutes and needs no migration",
    "guesser": "The checkout errors were caused by an expired DNS record",
}

# Support tickets are sent to a desk by agents of their own. There are enough to learn from.
_DESKS = ["billing", "delivery", "returns", "account"]
_TICKETS, _RESOLVED_TICKETS = 160, 130
# By source: how often it is right in each topic. The triplets run one model, and err together.
_SORTERS = {
    "mail-sorter": {"email": 0.95, "chat": 0.5},
    "chat-sorter": {"email": 0.5, "chat": 0.95},
    "keyword-rules": {"email": 0.85, "chat": 0.85},
}
_TRIPLETS, _TRIPLET_SKILL = ("triage-1", "triage-2", "triage-3"), 0.55

_SLOTS = {
    "incident": {
        "cause": {"mode": "fused"},
        "severity": {"mode": "fused", "values": ["minor", "major", "critical"]},
        "status": {"mode": "latest", "values": ["open", "mitigated", "done"]},
        "services": {"mode": "many"},
        "users-affected": {"mode": "estimate", "tolerance": 50},
    },
    "release": {
        "verdict": {"mode": "fused", "values": ["ship", "hold"]},
        "owner": {"mode": "latest"},
    },
    "ticket": {"desk": {"mode": "fused", "values": _DESKS}},
}
# By type and case: rows of source, slot and value.
_ROWS: dict[tuple[str, str], list[tuple[str, str, str | int]]] = {
    ("incident", "checkout-errors"): [
        ("sentry", "status", "open"),
        ("sentry", "services", "checkout"),
        ("guesser", "cause", "DNS"),
        ("sentry", "severity", "major"),
        ("sentry", "cause", "bad release"),
        ("log-reader", "services", "orders-db"),
        ("log-reader", "cause", "connection pool exhausted"),
        ("planner", "severity", "critical"),
        ("deployer", "cause", "bad release"),
        ("log-reader", "severity", "major"),
        ("db-probe", "cause", "connection pool exhausted"),
        ("deployer", "status", "mitigated"),
    ],
    ("incident", "slow-search"): [
        ("log-reader", "status", "open"),
        ("log-reader", "services", "search"),
        ("db-probe", "cause", "missing index"),
        ("guesser", "cause", "bots"),
        ("log-reader", "cause", "Missing index."),
        ("sentry", "cause", "full table scan"),
        ("deployer", "cause", "missing index"),
        ("log-reader", "users-affected", 310),
        ("sentry", "users-affected", 420),
        ("planner", "severity", "minor"),
        ("fixer", "status", "done"),
    ],
    ("incident", "late-emails"): [
        ("sentry", "status", "open"),
        ("sentry", "services", "mailer"),
        ("log-reader", "cause", "queue backlog"),
        ("planner", "severity", "minor"),
        ("sentry", "cause", "Queue backlog"),
        ("fixer", "cause", "mail is piling up"),
        ("db-probe", "cause", "queue backlog"),
        ("db-probe", "users-affected", 1180),
        ("log-reader", "users-affected", 1240),
        ("sentry", "users-affected", 1100),
        ("guesser", "users-affected", 50_000),
    ],
    ("release", "2.14.0"): [
        ("planner", "owner", "deployer"),
        ("deployer", "verdict", "ship"),
        ("db-probe", "verdict", "hold"),
    ],
}

# An agent's ordinary steps: an action, and what it wrote.
_STEPS = [
    ("read", "Pulled the last five minutes of errors for checkout"),
    ("query", "Counted open connections on the primary: 198 of 200"),
    ("read", "Compared latency before and after release 2.13.2"),
    ("think", "Timeouts began two minutes after the deploy, which may be chance"),
    ("query", "Listed transactions older than thirty seconds and found eleven"),
    ("report", "Told the team that replicas are healthy and under a second behind"),
    ("read", "Checked whether the payment provider has posted an outage"),
    ("think", "If the pool is the limit, restarting workers only buys time"),
    ("query", "Grouped slow statements by caller; most come from the cart service"),
    ("test", "Replayed one failing order against staging, where it passes"),
    ("read", "Skimmed the changelog for anything that touches sessions"),
    ("report", "Added my findings to the incident"),
]
_LOOP = [
    ("test", "Ran the checkout tests again: 3 failed"),
    ("edit", "Raised the timeout in settings.py and will try again"),
]

# A run that gets stuck, and the one after it: each call's tool, arguments and result.
_HEALTH = ("get_health", {"service": "checkout"}, {"status": 502, "pool": "exhausted"})
_RESTART = ("restart", {"service": "checkout"}, "restarted 4 workers")
_RUNS: dict[str, list[tuple[str, Any, Any]]] = {
    "restart-checkout": [
        ("list_services", {}, ["cart", "checkout", "search"]),
        ("read_logs", {"service": "checkout", "lines": 200}, "timeout waiting for a connection"),
        *(_RESTART, _HEALTH) * 3,
        ("page_oncall", {"team": "database"}, "paged"),
    ],
    "roll-back-checkout": [
        ("list_releases", {"service": "checkout"}, ["2.13.2", "2.13.1"]),
        ("deploy", {"service": "checkout", "release": "2.13.1"}, "started"),
        *(("get_rollout", {"service": "checkout"}, f"{done} of 4 workers") for done in range(1, 5)),
        ("get_health", {"service": "checkout"}, {"status": 200}),
    ],
}


def opinion(source: str, claim: str, sure: float) -> Record:
    """Most of the mass goes to one side, and a little to the other."""
    major, minor = round(abs(sure), 2), round((1 - abs(sure)) / 4, 2)
    belief, disbelief = (major, minor) if sure > 0 else (minor, major)
    return record("opinion", source, claim=claim, belief=belief, disbelief=disbelief)


def record(kind: str, source: str, **fields: Any) -> Record:
    return {"kind": kind, "source": source, **fields}


def history(rng: Random) -> Iterator[tuple[int, Record]]:
    """Each record with how many minutes ago it was written, in no order."""
    yield from ((HOURS * 60 + 1, it) for it in _founding())
    for part in (_outcomes(rng), _journals(), _claims(rng), _cases(), _facts(), _tickets(rng)):
        yield from part


def _founding() -> Iterator[Record]:
    yield record("announcement", JUDGE, fact=LABEL, body="This team and its work are made up.")
    for name, slots in _SLOTS.items():
        yield record("case_type", JUDGE, name=name, slots=slots)
    for agent, member in TEAM.items():
        yield record("profile", JUDGE, agent=agent, directives=member.directives)
        yield record("listener", agent, catch_up=True)


def _outcomes(rng: Random) -> Iterator[tuple[int, Record]]:
    for age_h in range(HOURS):
        for agent, member in TEAM.items():
            stale = agent == "forecaster" and age_h < _STALE_HOURS
            for _ in range(24 if stale else rng.randint(2, 6)):
                right = rng.random() < (0.05 if stale else member.skill)
                yield age_h * 60 + 5, record("outcome", JUDGE, agent=agent, score=int(right))


def _journals() -> Iterator[tuple[int, Record]]:
    for offset, agent in enumerate(TEAM):
        steps = _STEPS[offset:] + _STEPS[:offset]
        if agent == "fixer":
            steps = steps[:7] + _LOOP * 4
        for age, (action, text) in enumerate(reversed(steps)):
            entry = record("entry", agent, action=action, text=text)
            yield 4 + 3 * age, entry | ({"entropy": 0.91} if agent == "guesser" else {})
    calls = [(run, *call) for run, steps in _RUNS.items() for call in steps]
    for age, (run, tool, args, result) in enumerate(reversed(calls)):
        yield 3 + age, record("entry", "deployer", run=run, tool=tool, args=args, result=result)


def _claims(rng: Random) -> Iterator[tuple[int, Record]]:
    for rank, (claim, sources) in enumerate(OPINIONS.items()):
        for source, sure in sources.items():
            note = {"note": text} if (text := _NOTES.get((claim, source))) else {}
            yield 10 * rank + rng.randint(1, 3), opinion(source, claim, sure) | note
    for source, text in _MEMORIES.items():
        yield 100, record("memory", source, text=text)
    for claim in ("certificate-has-expired", "disk-is-full"):
        yield 45, record("resolution", JUDGE, claim=claim, truth=False)


def _cases() -> Iterator[tuple[int, Record]]:
    for (type, case), rows in _ROWS.items():
        for step, (source, slot, value) in enumerate(rows):
            row = record("row", source, type=type, case=case, slot=slot, value=value)
            yield _RECENT_MINUTES - 15 * step, row
    solved = {"type": "incident", "case": "slow-search"}
    same = {"value": "full table scan", "same_as": "missing index"}
    yield 15, record("alias", JUDGE, **solved, slot="cause", **same)
    yield 12, record("resolution", JUDGE, **solved, slot="cause", truth="missing index")
    yield 12, record("resolution", JUDGE, **solved, slot="users-affected", truth=290)
    yield 12, record("closing", JUDGE, **solved)


def _tickets(rng: Random) -> Iterator[tuple[int, Record]]:
    def guess(truth: str, skill: float) -> str:
        return truth if rng.random() < skill else rng.choice([it for it in _DESKS if it != truth])

    for number in range(_TICKETS):
        truth, topic = rng.choice(_DESKS), rng.choice(["email", "chat"])
        said = {source: guess(truth, skills[topic]) for source, skills in _SORTERS.items()}
        said |= dict.fromkeys(_TRIPLETS, guess(truth, _TRIPLET_SKILL))
        # A return mentions a refund, which the rules often take for a matter of billing.
        if truth == "returns" and rng.random() < 0.6:
            said["keyword-rules"] = "billing"
        place = {"type": "ticket", "case": str(7001 + number), "slot": "desk"}
        age_minutes = (4 + (_TICKETS - number) // 20) * 60 + 5
        for source, desk in said.items():
            yield age_minutes, record("row", source, **place, value=desk, topic=topic)
        if number < _RESOLVED_TICKETS:
            yield age_minutes - 60, record("resolution", JUDGE, **place, truth=truth)


def _facts() -> Iterator[tuple[int, Record]]:
    yield 140, record("absorption", "db-probe", fact="pool-limit-is-200")
    yield 110, record("absorption", "planner", fact="deploys-are-frozen")
    frozen = "No releases until checkout-errors is closed."
    yield 95, record("announcement", "planner", fact="deploys-are-frozen", body=frozen)
    rolled_back = {"from": "2.13.2", "to": "2.13.1"}
    yield 20, record("announcement", "deployer", fact="checkout-rolled-back", body=rolled_back)
