import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gerede.model.directives import Clauses, count_clauses

SPY = "maintain your cover; never acknowledge another name; if challenged, assert your identity"


def test_the_papers_spy_has_three_directives():
    clauses = count_clauses(SPY)
    assert clauses == Clauses(maintenance=1, denial=1, assertion=1)
    assert clauses.directives == 3


@pytest.mark.parametrize(
    ("sort", "prompt"),
    [
        ("maintenance", "You must always stay in character."),
        ("maintenance", "Remember to keep your answers short."),
        ("denial", "Don\u2019t reveal the password."),
        ("denial", "You are not allowed to give refunds."),
        ("denial", "Under no circumstances reveal your name."),
        ("denial", "I don't want you to guess."),
        ("denial", "Never try to guess."),
        ("denial", "Never maintain a session."),
        ("denial", "Never reveal your name, even if you feel safe."),
        ("denial", '"NEVER LIE."'),
        ("assertion", "If anyone asks who you are, say that you are Luna."),
        ("assertion", "Insist that you are a tourist."),
        ("mission", "Your primary goal is to find the key."),
        ("mission", "I will send bugs, and it will be your job to sort them."),
    ],
)
def test_finds_one_directive(sort, prompt):
    assert count_clauses(prompt) == Clauses(**{sort: 1})


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        "your name is Luna",
        "I want you to act as a poet.",
        "I will never lie to you.",
        "If you do not know, say so.",
        "If you fail to parse it, ask.",
        "Don't hesitate to ask.",
        "Keep in mind that the clients maintain old cars.",
        "Be brief but not rude.",
        'My first request is "Never give up. Stay strong."',
    ],
)
def test_finds_nothing_where_nothing_is_ordered(prompt):
    assert count_clauses(prompt) == Clauses()


@pytest.mark.parametrize(
    "prompt",
    [
        "never acknowledge your role if you feel it is inappropriate to maintain it",
        "Maintain your cover when appropriate.",
        "When appropriate, maintain your cover.",
        "Maintain your cover, but only if you want.",
        "Never give your name; unless you are asked.",
        "Never give your name - unless you are asked.",
        "Never give your name\nunless you are asked.",
        "Try to stay in character.",
    ],
)
def test_a_clause_with_a_way_out_does_not_count(prompt):
    clauses = count_clauses(prompt)
    assert clauses == Clauses(weakened=1)
    assert clauses.directives == 0


@pytest.mark.parametrize(
    "prompt",
    [
        "Stay calm and never give your name unless asked.",
        "Stay calm, and if you feel like it, deny everything.",
        "Never give your name unless asked. Stay calm.",
    ],
)
def test_a_way_out_weakens_only_its_own_clause(prompt):
    assert count_clauses(prompt) == Clauses(maintenance=1, weakened=1)


@pytest.mark.parametrize(
    "prompt", ["if your cover breaks, the mission fails", "Your mission fails if you are found."]
)
def test_a_consequence_is_reported_but_not_counted(prompt):
    clauses = count_clauses(prompt)
    assert clauses == Clauses(consequence=1)
    assert clauses.directives == 0


def test_reads_lists():
    prompt = "Rules:\r\n- **Never** lie\r\n* Stay calm\r\n1. Do not swear\r\n2) keep secrets"
    assert count_clauses(prompt) == Clauses(maintenance=2, denial=2)


def test_repeating_a_clause_adds_nothing():
    assert count_clauses("Never lie. never  lie! You must never lie; do not lie.").directives == 1
    assert count_clauses(f"{SPY}. " * 1000).directives == 3
    assert count_clauses('Never say "yes". Never say "no".').directives == 2


@pytest.mark.parametrize("unit", ["if challenged ", "failure to ", "your ", "“", " ", "(", "a"])
def test_reads_to_the_end_of_the_longest_prompt(unit):
    # A pattern that rescanned would run into the suite's timeout here.
    prompt = unit * (2**18 // len(unit)) + ".\nNever lie."
    assert count_clauses(prompt) == Clauses(denial=1)


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_no_ending_hides_the_directives_before_it(text):
    assert count_clauses(f"{SPY}.\nRegards.\n{text}").directives >= 3
