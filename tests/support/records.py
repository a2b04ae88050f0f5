"""Bodies of writes, and the parts of answers that tests of the model compare."""

import time
from datetime import UTC, datetime, timedelta

from ulid import ULID

HOUR = timedelta(hours=1)
# Outcomes that tests place in time are counted back from this.
NEWEST = datetime(2025, 6, 1, 12, tzinfo=UTC)


def hours_ago(hours):
    return (NEWEST - hours * HOUR).isoformat()


def now():
    """A time that parts the records written so far from those to come."""
    time.sleep(0.002)
    moment = datetime.now(UTC)
    time.sleep(0.002)
    return moment.isoformat().replace("+00:00", "Z")


def vote(source, claim, vote=True, **more):
    return {"source": source, "claim": claim, "vote": vote, **more}


def outcomes(agent, wins, games=None, ago=0, **more):
    """`wins` out of `games` in one period."""
    played = {"source": "referee", "agent": agent, "at": hours_ago(ago), **more}
    return [played | {"score": int(game < wins)} for game in range(games or wins)]


def start(agent, rating, deviation, **more):
    rated = {"rating": rating, "deviation": deviation, **more}
    return {"source": "referee", "agent": agent, "start": rated}


def row(source, type, case, slot, value, **more):
    return {"source": source, "type": type, "case": case, "slot": slot, "value": value, **more}


def truth(type, case, slot, truth, **more):
    return {"source": "referee", "type": type, "case": case, "slot": slot, "truth": truth, **more}


def written_at(hours, kind, record):
    """A record as another node would have stored it that many hours after NEWEST."""
    at = NEWEST + hours * HOUR
    id = str(ULID.from_bytes(int(at.timestamp() * 1000).to_bytes(6) + bytes(10)))
    return {"kind": kind, "id": id, "at": at.isoformat(), **record}


def masses(opinion):
    return opinion["belief"], opinion["disbelief"], opinion["uncertainty"]


def rating(shown):
    return shown["rating"], shown["deviation"], shown["volatility"]
