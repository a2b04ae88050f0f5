"""Which spellings are one value, and which must stay apart."""

import random
import time
import unicodedata
from hashlib import sha256
from itertools import combinations

import msgspec
import pytest

from gerede.model.likeness import Members, key, number
from gerede.records.values import canonical, spelling

ALIKE = [
    ["Disk full", "disk full", " DISK\t full\n", "disk-full", "disk - full", "The disk full."],
    ["disk full", '"Disk full."', "'disk full'!", "“disk full”", "`disk full`", "``disk full''"],
    ["Hamlet by Shakespeare", '"Hamlet" by Shakespeare', "« Hamlet » by Shakespeare…"],
    ["O'Brien", "o\u2019brien", "'O'Brien'", '"O\'BRIEN"'],
    ["Zürich", "ZURICH", "Zu\u0308rich", "\uff3a\uff55rich"],
    ["Łódź", "lodz"],
    ["Straße", "STRASSE"],
    ["İstanbul", "istanbul"],
    ["Việt Nam", "viet\xa0nam"],
    ["ΛΌΓΟΣ", "λόγος"],
    ["ЙОШКАР-ОЛА", "Йошкар Ола", "и\u0306ошкар-ола"],  # noqa: RUF001
    ["が", "か\u3099", "「が」。"],
    ["Madison, Wisconsin", "madison,wisconsin", "Madison , Wisconsin"],
    ["May 25, 1977", "may 25 1977", "MAY 25 , 1977"],
    ["Washington, D.C.", "washington, d. c."],
    [42, 42.0, "42", "42.0", " 42 ", "42.", '"42"'],
    [-5, "-5", "\u22125", "-5.0"],
    [-41.8, "-41.8"],
    [0.5, "0.5"],
    [1e-7, "1e-7", "1e-07", "0.0000001"],
    [1.5e300, "1.5e300", "1.5E+300"],
    [2**63 - 1, "9223372036854775807", "9223372036854775807.0"],
    ["5 mW", "5mW", "5 mW."],
    ["5 \xb5m", "5 μm"],
    ["20%", "20 %"],
    ["1-2", "1\u20132", "1 - 2"],
    ["10 AM", "10am"],
    ["5 KM", "5km"],
    ["3 Days", "3 days", "3-days"],
    ["21st May", "21ST MAY"],
    ["C++", "c++", "C++."],
    ["A-", "a\u2212", "A-."],
    ["N/A", "n/a"],
    ["iPhone", "iphone"],
    ["H2O", "h2o"],
    ["Full on /var/Log", "full on /var/Log."],
    [["Disk full", 1], ["disk full", "1.0"]],
    [{"cause": "DNS"}, {"cause": "dns"}],
]

APART = [
    ["C", "C++", "C#", "C--", "C*", "C♯"],
    ["A", "A-", "A+", "A'", "AB", "AB-", "AB+", "A-B", "A B"],
    ["A- student", "A student", "A+ student"],
    [5, -5, "+5", "±5", "~5", "<5", ">5", "≤5", "5%", "$5", "€5", "5!", "(5)", ".5", "5-", "- 5"],
    ["5'", '5"', "5", "5°"],
    [1.5, 15, "1,5", "1 5", "1-5", "1/5", "1:5", "1 -5", "1, 5", "1. 5", "1⁵", "1.50"],
    ["007", 7, "07", "7.00", "07.0", "7.0.0"],
    ["3.10", "3.1", "3.1.0", "v3.1", "31"],
    ["Python 3", "Python 3.0"],
    ["1,000", "1.000", 1000, 1],
    [2**53, 2**53 + 1, "9007199254740994"],
    ["1" * 5000, "1" * 4999 + "2"],
    ["5 mW", "5 MW", "5 W", "-5 mW", "-5 MW"],
    ["5 mm", "5 Mm", "5 nm", "5 Nm", "5 m", "5 M", "5 s", "5 S", "5 pm", "5 Pm"],
    ["5 Mb", "5 MB", "5Mbps", "5MBps", "5 Mb/s", "5 MB/s", "5 mbar", "5 Mbar", "5 cal", "5 Cal"],
    ["1 mHz", "1 MHz", "1 mPa", "1 MPa", "1 mΩ", "1 MΩ", "1 mm²", "1 Mm²", "1 mm2", "1 Mm2"],
    ["mW", "MW", "Gb", "GB", "five mWh", "five MWh"],
    ["5 мВт", "5 МВт"],
    ["2024-01-02", "2024-02-01", "20240102", "2024-1-2", "1/12", "11/2"],
    ["UTC-5", "UTC+5", "UTC 5"],
    ["/tmp/a", "/tmp/A", "tmp/a", "/tmp/a/", "/tmp /a", "/ tmp/a", "/tmp/á", "/tmp/a/.."],
    ["a-b.txt", "a b.txt", "a_b.txt", "A-B.txt", "ab.txt"],
    ["https://example.org/aB", "https://example.org/ab", "http://example.org/ab"],
    ["ls -r", "ls -R", "ls r", "ls --r", "ls", "ls .", "ls .."],
    [".env", "env", "$env", "$ENV"],
    ["user_id", "USER_ID", "userid", "user id", "_user_id"],
    ["dQw4w9WgXcQ", "dqw4w9wgxcq", "DQw4w9WgXcq"],
    ["now here", "nowhere", "re-sign", "resign", "we'll", "well"],
    ["no, restart", "no restart"],
    ["theory", "ory", "a theory"],
    ["x = y", "x != y", "x ≠ y", "x == y", "x - y", "x y"],
    ["мой", "мои", "всё", "все"],
    ["か", "が", "は", "ば", "ぱ"],
    ["πότε", "ποτέ"],
    ["कल", "काल", "ไม่", "ไม้"],
    ["", " ", ".", "..", "?", "!", "-", "the", '""', "''", "\u200b", ":)", ":(", "👍", "👎"],
    [True, "true", 1, False, "false", 0, None, "null"],
    [[1, 2], [2, 1], [1, 2, 2], [[1, 2]], "[1,2]", ["1,2"], [12], [], {}, "[]"],
    [{"a": 1}, {"A": 1}, {"a": True}, {"a": [1]}, '{"a":1}'],
]


def text(value):
    return spelling(canonical(msgspec.Raw(msgspec.json.encode(value)), "value"))


@pytest.mark.parametrize("values", ALIKE, ids=lambda values: text(values[0]))
def test_spellings_of_one_value_share_a_key(values):
    assert [it for it in values if key(text(it)) != key(text(values[0]))] == []


@pytest.mark.parametrize("values", APART, ids=lambda values: text(values[0])[:20])
def test_values_that_may_differ_stay_apart(values):
    assert [(a, b) for a, b in combinations(values, 2) if key(text(a)) == key(text(b))] == []


def test_any_number_matches_its_text_and_no_other_number():
    rng = random.Random(1)
    numbers = {rng.uniform(-9, 9) * 10.0 ** rng.randint(-30, 30) for _ in range(500)}
    assert all(key(text(it)) == key(text(text(it))) for it in numbers)
    assert len({key(text(it)) for it in numbers}) == len(numbers)


def test_a_set_ignores_order_and_repeats_at_its_top_only():
    def of(value, exact=False):
        return key(text(value), exact=exact, unordered=True)

    assert of(["DNS", 1, "dns."]) == of(["1", "dns"]) != of(["dns"])
    assert of([[1, 2]]) != of([[2, 1]])
    assert of(["a,b"]) != of(["a", "b"])
    assert of(["b", "a"], exact=True) == of(["a", "b"], exact=True) != of(["A", "b"], exact=True)


def test_exact_matching_changes_nothing():
    assert key('"The Disk."', exact=True) == '"The Disk."'
    assert Members(['"disk"'], exact=True).find('"Disk"') is None


def test_members_stay_apart_and_other_spellings_find_the_only_one_they_fit():
    members = Members(map(text, ["Polish", "polish", "Disk full", "Disk full", 42]))
    found = [members.find(text(it)) for it in ["Polish", "polish", "POLISH", "disk-full", "42", 7]]
    assert found == ['"Polish"', '"polish"', None, '"Disk full"', "42", None]


def test_only_finite_numbers_and_their_texts_are_numbers():
    assert [number(text(it)) for it in [42, -1e308, "41.80", " \u22125 "]] == [42, -1e308, 41.8, -5]
    others = [None, True, [1], "", "nan", "inf", "1e999", "1_0", "1,5", "5 m", "٣"]
    assert [number(text(it)) for it in others] == [None] * len(others)


def test_keys_are_the_same_under_any_unicode_tables():
    characters = (chr(code) for code in range(0x10000) if not 0xD800 <= code < 0xE000)
    keys = key(text(" ".join(f"x{it}" for it in characters)))
    assert sha256(keys.encode()).hexdigest()[:16] == "e23c3e82509eca3e"


def test_letters_newer_than_the_frozen_tables_are_left_alone():
    capital = "\u0243"
    assert unicodedata.ucd_3_2_0.category(capital) == "Cn" and capital.lower() != capital
    assert key(text(capital)) != key(text(capital.lower()))


@pytest.mark.parametrize(
    "piece",
    ["a", "a1", "1a", ".", "a.", "a-", " '", " ''a", ' "a', "(`", "\u0301\u0323", "1,", " "],
)
def test_a_long_value_takes_linear_time(piece):
    value = text("a" + piece * (100_000 // len(piece)) + "x")
    started = time.process_time()
    key(value)
    assert time.process_time() - started < 2.0
