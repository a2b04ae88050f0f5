"""Records of made-up teams that answer questions whose truth is known."""

from random import Random

QUIZ = {"kind": "case_type", "source": "ops", "name": "quiz", "slots": {"pick": {"mode": "fused"}}}
TEAM = {"expert": 0.95, "fair": 0.7, "poor": 0.5}
_LABELS = "abc"


def truth_of(case):
    return Random(f"truth {case}").choice(_LABELS)


def place(case):
    return {"type": "quiz", "case": str(case), "slot": "pick"}


def row(source, case, value, **more):
    return {"kind": "row", "source": source, **place(case), "value": value, **more}


def pick(source, case, skill):
    rng, truth = Random(f"{source} {case}"), truth_of(case)
    return truth if rng.random() < skill else rng.choice(_LABELS.replace(truth, ""))


def answers(cases, team=TEAM, **more):
    return [row(by, it, pick(by, it, skill), **more) for it in cases for by, skill in team.items()]


def truths(cases):
    return [
        {"kind": "resolution", "source": "judge", **place(it), "truth": truth_of(it)}
        for it in cases
    ]


def resolved(cases, team=TEAM, **more):
    return answers(cases, team, **more) + truths(cases)
