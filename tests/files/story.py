"""Records of every kind, about few enough subjects that every answer has something in it."""

SLOTS = {
    "answer": {"mode": "fused"},
    "state": {"values": ["open", "done"]},
    "tags": {"mode": "many"},
    "case": {"type": "number"},
}


def tell(api):
    """Returns the id of one of the records."""
    row = {"kind": "row", "type": "quiz", "case": "q1"}
    records = [
        {"kind": "policy", "window": 2},
        {"kind": "case_type", "name": "quiz", "slots": SLOTS},
        {"kind": "profile", "agent": "ann", "prompt": "never lie", "complexity": 0.5},
        {"kind": "profile", "agent": "bob", "start": {"rating": 1600, "deviation": 100}},
        {"kind": "opinion", "source": "ann", "claim": "db", "vote": True, "key": "k"},
        {"kind": "opinion", "source": "bob", "claim": "db", "belief": 0.1, "disbelief": 0.7},
        {"kind": "opinion", "source": "bob", "claim": "é/1", "evidence_for": 3},
        {"kind": "memory", "source": "ann", "text": "The db is down", "run": "r", "note": "seen"},
        {"kind": "outcome", "agent": "ann", "opponent": "bob", "score": 1},
        *[{"kind": "entry", "source": "ann", "text": "again\u2028and again", "action": "wait"}] * 3,
        *[{"kind": "entry", "source": "ann", "run": "r1", "tool": "ls", "args": {"a": 1}}] * 4,
        row | {"source": "ann", "slot": "answer", "value": "A", "belief": 0.8},
        row | {"source": "bob", "slot": "answer", "value": {"b": [1.5, None]}},
        row | {"source": "cy", "slot": "answer", "value": "The letter A"},
        row | {"source": "di", "slot": "answer", "value": "Letter A, surely"},
        row | {"slot": "state", "value": "open"},
        row | {"slot": "tags", "value": "db"},
        row | {"slot": "case", "value": -4},
        row | {"case": "q2", "slot": "state", "value": None},
        {"kind": "resolution", "claim": "db", "truth": True},
        row | {"kind": "resolution", "slot": "answer", "truth": "A", "also": ["a"]},
        row | {"kind": "alias", "slot": "answer", "value": "A", "same_as": "Aye"},
        row | {"kind": "closing"},
        {"kind": "listener", "source": "ann", "catch_up": True},
        {"kind": "announcement", "fact": "built", "body": {"n": 1e-7}},
        {"kind": "absorption", "source": "bob", "fact": "built"},
        {"kind": "receipt", "source": "ann", "deliveries": ["0" * 26]},
        {"kind": "mute", "agent": "eve"},
        {"kind": "revocation", "agent": "eve"},
        {"kind": "opinion", "claim": "slip", "vote": False},
    ]
    ids = api.write("records", [{"source": "judge"} | record for record in records])
    api.write("retractions", {"source": "judge", "target": ids[-1]})
    assert api.get("agents", "ann", "knows", "built", wait=60)["knows"]
    return ids[0]


def teach(api):
    """After `tell`: enough truths for fits, to the claims and to the quiz."""
    records = []
    for n in range(25):
        place = {"type": "quiz", "case": f"lesson {n}", "slot": "answer"}
        for source, right in (("ann", n % 9 > 0), ("bob", n % 3 > 0)):
            said = {"source": source, "topic": "sums"}
            records.append({"kind": "row", "value": (n + right) % 2, **place, **said})
            records.append({"kind": "opinion", "claim": f"lesson {n}", "vote": right, **said})
        records.append({"kind": "resolution", "truth": (n + 1) % 2, **place})
        records.append({"kind": "resolution", "claim": f"lesson {n}", "truth": True})
    api.write("records", [{"source": "judge"} | record for record in records])
    assert len(api.post("learn", {}).json()["fits"]) == 2
