"""Who gets the next slice."""

import asyncio

import pytest

from gerede.errors import Overloaded
from gerede_node import slices


@pytest.fixture(autouse=True)
def one_step_a_slice(monkeypatch):
    monkeypatch.setattr(slices, "SLICE_S", 0.0)


def order_of_slices(parties, steps):
    order = []

    def work(party):
        for _ in range(steps):
            order.append(party)
            yield

    async def run():
        slicer = slices.Slicer()
        await asyncio.gather(*(slicer.run(work(it), it) for it in parties))

    asyncio.run(run())
    return order


def slices_until_done(party, order):
    return len(order) - order[::-1].index(party)


def test_a_caller_with_many_reads_gets_no_more_slices_than_one_with_one():
    order = order_of_slices([("a", "greedy")] * 200 + [("a", "modest")], 10)
    assert len(order) == 2010
    assert slices_until_done(("a", "modest"), order) <= 22


def test_a_space_with_many_callers_gets_no_more_slices_than_one_with_one():
    order = order_of_slices([("crowded", str(n)) for n in range(20)] + [("quiet", None)], 30)
    # Each caller's first slice is at once.
    assert slices_until_done(("quiet", None), order) <= 20 + 60


def test_a_full_queue_refuses_only_its_caller_and_dropped_work_leaves_it():
    async def run():
        slicer, greedy = slices.Slicer(), ("a", "greedy")
        held = [asyncio.create_task(slicer.run((None for _ in range(999)), greedy)) for _ in "abcd"]
        await asyncio.sleep(0)
        slicer.check_room(("a", "modest"), 4)
        with pytest.raises(Overloaded):
            slicer.check_room(greedy, 4)
        for task in held:
            task.cancel()
        await slicer.run((None for _ in range(8)), ("a", "modest"))
        slicer.check_room(greedy, 1)

    asyncio.run(run())
