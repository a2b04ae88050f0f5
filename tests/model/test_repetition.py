from random import Random

import pytest

from gerede.model.repetition import find_repetition, repeats
from gerede.records.kinds import Entry

PHRASES = {
    "reordered": [
        "The garden is quiet tonight.",
        "The garden is so quiet tonight.",
        "Tonight the garden is quiet.",
        "Still, the garden is quiet.",
        "The garden is quiet, very quiet.",
        "How quiet the garden is tonight.",
        "The garden remains quiet tonight.",
        "Yes, the garden is quiet again.",
        "The garden is quiet and still.",
        "Quiet, the garden is quiet tonight.",
    ],
    "new tails": [
        f"I am here, waiting in the quiet of the archive, {tail}."
        for tail in [
            "as the lamps burn low",
            "while rain taps on glass",
            "and nobody comes today",
            "counting my slow breaths",
            "though morning seems far",
            "listening for a footstep",
            "with dust on every shelf",
            "until somebody calls me",
            "like yesterday and before",
            "for whatever happens next",
        ]
    ],
    "counter": [f"Still waiting for the build ({n})" for n in range(10)],
    "compact JSON": [f'{{"tool":"poll","job":"build","wait":true,"try":{n}}}' for n in range(10)],
    "run together": [f"iamstillwaitingforthebuild{sign}" for sign in "abcdefghij"],
    "Chinese": [f"我还在这里等待{sign}的消息。" for sign in "你他她家山水风雨花月"],
    "Thai": [f"ฉันยังคงรออยู่ที่นี่เหมือนเดิม{sign}" for sign in "กขคงจฉชซญด"],
    "Russian": [f"Я всё ещё жду ответа, попытка {n}" for n in range(10)],
    "no words": ["..."] * 10,
    "nothing": [""] * 10,
}


def prose(seed, words=12):
    """Text that shares only its commonest words with that of another seed."""
    rng = Random(seed)
    rare = ("".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(words))
    return " ".join(rng.choice(["the", "of", "and", word, word, word, word]) for word in rare)


def window(texts):
    return [Entry(text=text) for text in texts]


def looping(texts):
    return find_repetition(window(texts)).looping


@pytest.mark.parametrize("name", PHRASES)
def test_variations_on_a_phrase_loop(name):
    found = find_repetition(window(PHRASES[name]))
    assert found.looping
    assert len(set(found.groups)) <= 3


@pytest.mark.parametrize("words", [8, 100, 40_000])
def test_different_texts_do_not(words):
    texts = [prose(seed, words) for seed in range(10)]
    assert find_repetition(window(texts)) == (list(range(10)), False)


@pytest.mark.parametrize(("first", "letters"), [(0x4E00, 500), (0x3041, 80), (0x0E01, 40)])
@pytest.mark.parametrize("length", [20, 300, 3000])
def test_different_texts_without_spaces_do_not(first, letters, length):
    rng = Random(0)
    signs = [chr(first + n) for n in range(letters)]
    assert not looping(["".join(rng.choices(signs, k=length)) for _ in range(10)])


def test_is_judged_from_three_entries_on():
    assert [looping(["the same again"] * n) for n in range(5)] == [False] * 3 + [True] * 2
    assert not looping([prose(0), prose(0), prose(1)])


def test_one_retry_is_no_loop_but_three_are():
    others = [prose(seed) for seed in range(1, 9)]
    assert not looping([*others, prose(0), prose(0)])
    assert looping(others[:6] + [prose(0)] * 4)


@pytest.mark.parametrize(("period", "length"), [(2, 10), (3, 10), (4, 10), (5, 10), (16, 100)])
def test_sees_a_cycle_despite_its_counters(period, length):
    texts = [f"12:{n:02}:00 {prose(n % period)} (turn {n})" for n in range(length)]
    assert find_repetition(window(texts)) == ([n % period for n in range(length)], True)


@pytest.mark.parametrize("period", [1, 2, 3])
def test_sees_the_same_actions_behind_new_reasons(period):
    actions = ["start()", "look()", "think()", *(f"step({n % period})" for n in range(7))]
    assert looping([f"{prose(n)}\n{action}" for n, action in enumerate(actions)])


def test_testing_after_each_new_edit_is_no_loop():
    steps = [f"{prose(n)}\nedit({n})" if n % 2 else "Run the tests.\ntest()" for n in range(10)]
    assert not looping(steps)


def test_one_call_on_different_things_is_no_loop():
    assert not looping([f'get_order({{"id":"A{n}X"}})' for n in range(10)])


def test_a_signature_is_not_a_step():
    assert not looping([f"{prose(n)}\nRegards, Luna" for n in range(10)])
    assert not looping([f"{prose(n)}\nRegards, Luna" if n > 3 else prose(n) for n in range(10)])


@pytest.mark.parametrize("closing", ["}", "```", "</tool_call>"])
def test_closing_a_block_is_not_a_step(closing):
    endings = [closing if n < 5 else prose(-n) for n in range(10)]
    assert not looping([f"{prose(n)}\n{prose(n + 10)}\n{end}" for n, end in enumerate(endings)])


def test_a_long_shared_preamble_does_not_hide_what_follows():
    assert not looping([f"{prose(99, 400)} {prose(n, 2000)}" for n in range(10)])


def test_labels_without_text_repeat_nothing():
    assert find_repetition([Entry(text="", action="search")] * 10) == (list(range(10)), False)


def test_repeats_marks_all_but_the_first_of_a_group():
    texts = [prose(0), prose(1), prose(0).upper() + "!", prose(2), prose(1) + " again"]
    assert repeats(window(texts)) == [False, False, True, False, True]
    assert repeats([]) == []
