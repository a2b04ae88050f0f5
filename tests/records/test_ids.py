from itertools import islice
from random import Random

from hypothesis import given
from hypothesis import strategies as st
from ulid import ULID

from gerede.records.ids import last_id_at, mint

times = st.integers(0, (1 << 48) - 2)


@given(times, times)
def test_ids_are_ascending_ulids_above_the_clock_and_the_floor(now_ms, held_ms):
    held = last_id_at(held_ms)
    ids = list(islice(mint(now_ms, held, Random(0)), 1100))
    assert [held, *ids] == sorted({held, *ids})
    for id in ids[::100]:
        assert str(ULID.from_str(id)) == id
        assert ULID.from_str(id).milliseconds == max(now_ms, held_ms + 1)


def test_the_counter_carries_into_the_milliseconds():
    ids = list(islice(mint(5, "", Random(0)), 32_769))
    assert [ULID.from_str(id).milliseconds for id in ids[-2:]] == [5, 6]


def test_clones_with_one_clock_mint_different_ids():
    assert next(mint(5, "", Random(1))) != next(mint(5, "", Random(2)))


def test_the_last_id_of_all_does_not_stop_the_mint():
    assert len(set(islice(mint(5, "7" + "Z" * 25, Random(0)), 10))) == 10
