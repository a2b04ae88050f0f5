import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Raw

from gerede.records.values import MAX_DEPTH, canonical, leaves

scalars = st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1)
scalars |= st.floats(allow_nan=False, allow_infinity=False) | st.text('[]{}"\\é1e.')
values = st.recursive(scalars, lambda it: st.lists(it) | st.dictionaries(st.text("ab[}"), it))


def respell(text):
    return bytes(canonical(Raw(text.encode()), "value")).decode()


@given(values)
def test_a_value_keeps_its_meaning_and_has_one_spelling(value):
    spelling = respell(json.dumps(value))
    assert json.loads(spelling) == value
    assert respell(spelling) == respell(json.dumps(value, indent=2, sort_keys=True)) == spelling


def test_equal_values_are_spelt_alike():
    assert respell('{"b": 1.0, "a": [1e2, -0.0, "\\u00e9"]}') == '{"a":[100,0,"é"],"b":1}'


@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"]":', "}"), ("[[],", ",{}]")])
def test_depth_is_counted_outside_strings(opening, closing):
    levels = MAX_DEPTH - 1
    respell(opening * levels + '["[[["]' + closing * levels)
    with pytest.raises(ValueError, match="nested more than 32 deep"):
        respell(opening * levels + "[[]]" + closing * levels)


@pytest.mark.parametrize("number", [2**63, -(2**63) - 1, 10**400, "1e999"])
def test_numbers_that_others_cannot_read_are_refused(number):
    with pytest.raises(ValueError, match="`value`"):
        respell(f'["x", {number}]')
    assert respell(f'"{number}"') == f'"{number}"'


@pytest.mark.parametrize("size", [100, 5000])
@pytest.mark.parametrize(
    ("sent", "spelt"),
    [('"%s"', '"%s"'), ('"\\u0041\\/%s"', '"A/%s"'), ('[1.0, "%s"]', '[1,"%s"]')],
)
def test_a_long_value_is_spelt_alike_the_second_time(size, sent, spelt):
    padding = "." * size
    for text in (sent, spelt, sent):
        assert respell(text % padding) == spelt % padding


def test_a_long_value_is_taken_apart_once(monkeypatch):
    spelling = respell(json.dumps([[[n]] for n in range(2000)]))
    monkeypatch.setattr("gerede.records.values._respell", None)
    assert respell(spelling) == spelling


def walk(value):
    if isinstance(value, dict):
        return [leaf for key in sorted(value) for leaf in (key, *walk(value[key]))]
    if isinstance(value, list):
        return [leaf for it in value for leaf in walk(it)]
    return [] if value is None else [str(value)]


@given(values)
def test_the_leaves_of_a_value_are_its_keys_and_scalars(value):
    spelling = respell(json.dumps(value))
    assert leaves(Raw(spelling.encode())) == walk(json.loads(spelling))
