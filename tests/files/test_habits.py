from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from gerede_node.tables.habits import Habits


@pytest.mark.parametrize(
    ("cell", "habits", "value"),
    [
        ("0.5", {}, 0.5),
        ("0,125", {}, 0.125),
        ("5E-01", {}, 0.5),
        ("\N{MINUS SIGN}3.5", {}, -3.5),
        ("7 %", {}, 0.07),
        ("12.0", {}, 12),
        ("1 250,5", {}, 1250.5),
        ("1.234", {}, 1.234),
        ("9007199254740993", {}, 9007199254740993),
        ("1.234", {"decimal_mark": ","}, 1234),
        ("1,234", {"decimal_mark": ","}, 1.234),
        ("1,234,567.5", {"decimal_mark": "."}, 1234567.5),
        ("1.234", {"decimal_mark": ".", "has_semicolons": True}, 1.234),
    ],
)
def test_numbers(cell, habits, value):
    assert repr(Habits(**habits).number(cell)) == repr(value)


@pytest.mark.parametrize(
    ("cell", "habits", "cause"),
    [
        ("1,234", {}, "may be thousands"),
        ("1.234", {"has_semicolons": True}, "may be thousands"),
        ("1,234.5", {}, "--decimal-mark"),
        ("0.5", {"decimal_mark": ","}, "--decimal-mark"),
        ("0.125", {"decimal_mark": ","}, "--decimal-mark"),
        ("1e999", {}, "too large"),
        *((cell, {}, "not a number") for cell in ("NaN", "inf", "1_0", "#DIV/0!", True, [1])),
    ],
)
def test_a_doubtful_number_is_refused(cell, habits, cause):
    with pytest.raises(ValueError, match=cause):
        Habits(**habits).number(cell)


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-31", "2024/1/31", "20240131", "31.01.2024", "1/31/2024", "31-Jan-2024"),
        *("January 31, 2024", "2024-01-31 00:00:00 UTC", "2024-01-31T05:30:00+0530"),
        *("1/31/2024 12:00 AM", "1706659200", 1706659200000, "45322", 45322.0),
        *("Tue Jan 30 16:00:00 PST 2024", "Tue Jan 30 17:00:00 PDT 2024", "Wed Jan 31 0:00 2024"),
        *("Wed, 31 Jan 2024 01:00:00 +0100", "Tuesday, January 30, 2024 7:00 pm EST"),
        "Tue Jan 30 2024 16:00:00 GMT-0800 (Pacific Standard Time)",
    ],
)
def test_spellings_of_one_time(cell):
    assert Habits().time(cell) == datetime(2024, 1, 31, tzinfo=UTC)


@pytest.mark.parametrize(
    "cell", ["2024", "31 Jan 2024 25:00", "31/01/24", "2024-02-30", "0001-01-01T00:00+01:00"]
)
def test_what_is_no_time_is_refused(cell):
    with pytest.raises(ValueError, match=r"no date|years"):
        Habits().time(cell)


def test_day_and_month_are_told_apart_by_an_option_or_an_earlier_date():
    with pytest.raises(ValueError, match="2 January or 1 February"):
        Habits().time("01/02/2024")
    assert Habits(date_format="%m/%d/%Y").time("01/02/2024").month == 1
    habits = Habits()
    assert [habits.time(it).month for it in ("03/03/2024", "31/01/2024", "01/02/2024")] == [3, 1, 2]
    with pytest.raises(ValueError, match="other way round"):
        habits.time("01/31/2024")


def test_a_zone_s_name_is_read_by_the_zone_given_or_else_only_if_it_is_fixed():
    with pytest.raises(ValueError, match="--timezone"):
        Habits().time("31 Jan 2024 05:30 IST")
    for zone, cell in (("Asia/Kolkata", "05:30 IST"), ("Asia/Shanghai", "08:00 CST")):
        assert Habits(ZoneInfo(zone)).time(f"31 Jan 2024 {cell}") == Habits().time("2024-01-31")
    berlin = Habits(ZoneInfo("Europe/Berlin"))
    assert [berlin.time(f"27 Oct 2024 02:30 {it}").hour for it in ("CEST", "CET")] == [0, 1]


def test_a_time_without_a_zone_takes_the_one_given():
    habits = Habits(ZoneInfo("Europe/Berlin"))
    assert habits.time("2024-07-01 12:00") == datetime(2024, 7, 1, 10, tzinfo=UTC)
    with pytest.raises(ValueError, match="clocks change"):
        habits.time("2024-10-27 02:30")
