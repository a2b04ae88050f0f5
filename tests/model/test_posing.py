"""Posing a problem is long work, and the store goes on taking writes at each of its pauses."""

from itertools import count

import msgspec

from gerede.learning.problem import Problem
from gerede.questions.problems import lessons, pose
from gerede.work import finish
from tests.support.records import row, truth
from tests.support.stores import Desk

CASES = 50


def definition(*slots):
    fused = {slot: {"mode": "fused"} for slot in slots}
    return {"kind": "case_type", "source": "admin", "name": "quiz", "slots": fused}


def resolved(case, slot, source):
    said = row(source, "quiz", case, slot, "x")
    return {"kind": "row", **said}, {"kind": "resolution", **truth("quiz", case, slot, "x")}


def test_posing_pauses_at_every_case_and_ends_under_any_writes(tmp_path):
    desk = Desk(tmp_path)
    desk.write(definition("answer"))
    for case in range(CASES):
        desk.write(*resolved(str(case), "answer", "regular"))
    [lesson] = finish(lessons(desk.views))
    work = pose(desk.views, lesson)
    for pause in count():
        try:
            next(work)
        except StopIteration as done:
            questions = msgspec.msgpack.decode(done.value.problem, type=Problem).questions
            break
        slot = f"slot {pause}"
        desk.write(definition("answer", slot), *resolved(str(pause % 60), slot, f"new {pause}"))
    assert pause >= 2 * CASES
    assert [it.name for it in questions] == list(map(str, range(CASES)))
    assert all(it.truths == [it.rows[0][1]] for it in questions)
    desk.close()
