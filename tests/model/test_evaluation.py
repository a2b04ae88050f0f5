"""An evaluation is long work, and the store goes on taking writes at each of its pauses."""

from itertools import count

from gerede.questions.evaluation import evaluate
from tests.support.records import row, truth
from tests.support.stores import Desk

CASES = 50


def definition(*slots):
    fused = {slot: {"mode": "fused"} for slot in slots}
    return {"kind": "case_type", "source": "admin", "name": "quiz", "slots": fused}


def resolved(case, slot, source):
    said = row(source, "quiz", case, slot, "x")
    return {"kind": "row", **said}, {"kind": "resolution", **truth("quiz", case, slot, "x")}


def test_an_evaluation_pauses_at_every_case_and_ends_under_any_writes(tmp_path):
    desk = Desk(tmp_path)
    desk.write(definition("answer"))
    for case in range(CASES):
        desk.write(*resolved(str(case), "answer", "regular"))
    work = evaluate(desk.views, "quiz")
    for pause in count():
        try:
            next(work)
        except StopIteration as done:
            slots = done.value.slots
            break
        slot = f"slot {pause}"
        desk.write(definition("answer", slot), *resolved(str(pause % 60), slot, f"new {pause}"))
    assert pause >= 2 * CASES
    assert (list(slots), slots["answer"].cases, slots["answer"].accuracy) == (["answer"], CASES, 1)
    desk.close()
