"""Whom a truth scores, before and after it is saved; and the spellings, aliases and estimates."""

import re
from decimal import ROUND_HALF_UP, Decimal

import pytest
from playwright.sync_api import expect


def sides(scope):
    """The lines of those who are right, wrong, and perhaps neither."""
    return scope.locator(".scores dd")


def test_a_claim_shows_whom_it_would_score_and_whom_it_did(shared_api, open_tab):
    votes = {"yes": True, "no": False, "judge": True}
    shared_api.write("opinions", [{"source": s, "claim": "c", "vote": v} for s, v in votes.items()])
    shared_api.write("opinions", {"source": "torn", "claim": "c", "belief": 0.4, "disbelief": 0.4})
    tab = open_tab(shared_api, "claims", "c")
    expect(tab.section("Scored")).to_have_count(0)
    tab.button("Resolve").click()
    tab.dialog.get_by_label("False").check()
    expect(sides(tab.dialog)).to_have_text(["no", "judge, yes", "torn 0.50"])
    expect(tab.dialog).not_to_contain_text("not scored")
    tab.dialog.get_by_label("True").check()
    tab.dialog.get_by_label("Source").fill("judge")
    expect(sides(tab.dialog)).to_have_text(["yes", "no", "torn 0.50"])
    notice = "As judge is the first to resolve it, its own side is not scored."
    expect(tab.dialog).to_contain_text(notice)
    assert shared_api.get("claims", "c")["truth"] is None

    tab.submit("Resolve")
    expect(sides(tab.section("Scored"))).to_have_text(["yes", "no", "torn 0.50"])
    expect(tab.section("Scored")).to_contain_text(notice)
    # Whoever resolves it again, it is the first resolver that goes unscored.
    tab.button("Resolve").click()
    tab.dialog.get_by_label("Source").fill("no")
    tab.dialog.get_by_label("False").check()
    expect(sides(tab.dialog)).to_have_text(["no", "yes", "torn 0.50"])
    expect(tab.dialog).to_contain_text(notice)


def test_the_preview_follows_new_rows_and_stops_with_its_dialog(case):
    case.define()
    case.say(a="disk", b="dns")
    tab = case.open()
    tab.button("Resolve a").click()
    tab.dialog.get_by_label("dns").check()
    expect(sides(tab.dialog)).to_have_text(["b", "a"])
    case.say(c="DNS")
    expect(sides(tab.dialog)).to_have_text(["b, c", "a"])
    expect(tab.dialog.get_by_label("dns")).to_be_checked()
    tab.button("Cancel").click()
    expect(tab.dialog).to_have_count(0)
    tab.settle()
    asked = []
    tab.page.on("request", lambda it: asked.append(it.url))
    case.say(d="dns")
    expect(tab.page.locator(".candidates")).to_contain_text("b, c, d")
    assert not [url for url in asked if "/scores" in url]


def test_a_dialog_with_many_candidates_and_sources_can_still_be_sent(case):
    case.define()
    case.say(**{f"s{n:02}": f"the candidate with the number {n:02}" for n in range(40)})
    tab = case.open(viewport={"width": 360, "height": 1000})
    tab.button("Resolve a").click()
    tab.dialog.get_by_label("number 07").check()
    expect(sides(tab.dialog)).to_contain_text(["s07", "s24 and 15 more"])
    tab.submit("Resolve")
    assert case.slot()["truth"] == "the candidate with the number 07"


def test_spellings_are_shown_and_a_truth_in_another_marks_its_candidate(case):
    case.define()
    case.say(a="disk full", b="Disk full.", c="Disk full.", d="DNS", e="dns", f="dns", judge="dns")
    tab = case.open()
    chosen = tab.page.locator(".candidates .chosen")
    expect(tab.page.locator(".also")).to_have_text(["also DNS", "also disk full"])
    expect(chosen).to_contain_text(["dns"])
    tab.button("Resolve a").click()
    tab.dialog.get_by_label("Source").fill("judge")
    tab.dialog.get_by_label("Something else").check()
    tab.dialog.get_by_label("Value").press_sequentially("the disk-ful")
    expect(tab.dialog).to_contain_text("This truth matches no candidate.")
    expect(sides(tab.dialog)).to_have_text(["nobody", "a, b, c, d, e, f"])
    tab.page.keyboard.type("l")
    expect(sides(tab.dialog)).to_have_text(["a, b, c", "d, e, f"])
    expect(tab.dialog).not_to_contain_text("matches no candidate")
    tab.submit("Resolve")
    expect(tab.page.locator(".slot .value > bdi")).to_have_text("the disk-full")
    expect(chosen).to_contain_text(["Disk full.right"])
    expect(tab.page.locator(".candidates .tag")).to_have_count(1)
    expect(sides(tab.main)).to_have_text(["a, b, c", "d, e, f"])
    expect(tab.main).to_contain_text("As judge is the first to resolve it, its own side is not")

    tab.page.get_by_role("slider").press("Home")
    expect(chosen).to_have_text(["disk fulla51%"])
    expect(sides(tab.main)).to_have_count(0)


def test_an_alias_mends_an_unmatched_truth_until_it_is_retracted(case):
    case.define()
    case.say(a="no space")
    case.write("resolutions", truth="disk full")
    tab = case.open()
    expect(tab.main).to_contain_text("This truth matches no candidate.")
    expect(tab.main).not_to_contain_text("not scored")
    tab.button("Add alias in a").click()
    tab.submit("Declare")
    expect(tab.page.locator(".aliases li")).to_contain_text(["no space is the same as disk full"])
    expect(sides(tab.main)).to_have_text(["a", "nobody"])
    expect(tab.main).not_to_contain_text("matches no candidate")
    expect(tab.button("Add alias in a")).to_have_count(0)
    tab.button("Retract the alias of operator").first.click()
    tab.submit("Retract")
    expect(sides(tab.main)).to_have_text(["nobody", "a"])
    expect(tab.page.locator(".aliases")).to_have_count(0)


@pytest.mark.parametrize(("scope", "elsewhere"), [("This case", 3), ("Every case", 2)])
def test_an_alias_holds_for_a_case_or_for_the_slot(case, scope, elsewhere):
    case.define()
    for name in "12":
        case.say(name, a="disk", b="dns", c=2**60 + 1)
    tab = case.open()
    tab.button("Add alias in a").click()
    tab.dialog.get_by_label("This value").select_option(label=str(2**60 + 1))
    other = tab.dialog.get_by_label("Is the same as")
    expect(other.get_by_role("option", name=str(2**60 + 1))).to_have_count(0)
    other.select_option(label="dns")
    tab.dialog.get_by_label(re.compile(f"^{scope}")).check()
    tab.submit("Declare")
    expect(tab.page.locator(".aliases li")).to_contain_text([f"In {scope.lower()}, by operator"])
    assert sorted(it["sources"] for it in case.slot()["candidates"]) == [["a"], ["b", "c"]]
    assert len(case.slot("2")["candidates"]) == elsewhere
    tab.go("cases", case.type, "2")
    expect(tab.page.locator(".aliases li")).to_have_count(3 - elsewhere)
    tab.go("cluster")
    expect(tab.section("Overheard")).to_contain_text(f"equates {2**60 + 1} with dns as a of")


def test_only_its_own_aliases_are_listed_however_many_others_there_are(api, open_tab):
    slots = {"a": {"mode": "fused"}, "b": {"mode": "fused"}}
    api.write("case-types", [{"source": "ops", "name": it, "slots": slots} for it in "tu"])
    alias = {"source": "judge", "slot": "a", "same_as": "x"}
    api.write("aliases", [alias | {"type": "u", "value": n} for n in range(1001)])
    api.write("aliases", alias | {"type": "t", "value": "last"})
    api.write("rows", {"source": "s", "type": "t", "case": "1", "slot": "b", "value": "x"})
    tab = open_tab(api, "cases", "t", "1")
    expect(tab.page.locator(".aliases li")).to_contain_text(["last is the same as x"])
    expect(tab.page.locator(".aliases li")).to_have_count(1)
    expect(tab.page.get_by_role("article", name="a")).to_contain_text("last is the same")


def test_an_estimate_shows_its_interval_and_outliers_and_is_resolved(case):
    case.define(mode="estimate", tolerance=1)
    case.say(a=41, b=42, c=44, judge=42, far=1000)
    slot = case.slot()
    tenths = (
        Decimal(slot[it]).quantize(Decimal("0.1"), ROUND_HALF_UP) for it in ("value", "low", "high")
    )
    shown = "{} ({} to {})".format(*tenths)
    tab = case.open()
    expect(tab.page.locator(".slot header small")).to_have_text("estimated by trust · tolerance 1")
    expect(tab.page.locator(".slot .value")).to_have_text(f"{shown}uncalibrated")
    expect(tab.main).to_contain_text("90% of the time, but is a guess")
    expect(tab.page.locator(".outliers a")).to_have_text(["far"])
    tab.go("cases", case.type)
    expect(tab.column(2)).to_have_text([f"{shown}uncalibrated1 outlier"])

    tab.link("1").click()
    tab.button("Resolve a").click()
    tab.dialog.get_by_label("Source").fill("judge")
    tab.dialog.get_by_label("The true number").fill("41.5")
    expect(sides(tab.dialog)).to_have_text(["a, b", "c 0.16, far 0.00"])
    expect(tab.dialog).to_contain_text("its own side is not scored")
    tab.submit("Resolve")
    assert case.slot()["truth"] == 41.5
    expect(tab.page.locator(".slot .value")).to_have_text("41.5resolved")
    expect(sides(tab.main)).to_have_text(["a, b", "c 0.16, far 0.00"])


def test_an_estimate_says_when_it_is_calibrated(case):
    case.define(mode="estimate")
    for name in map(str, range(1, 14)):
        case.say(name, a=0.0010, b=0.0012, c=0.0017)
        if name != "1":
            case.write("resolutions", name, truth=0.0011)
    tab = case.open()
    expect(tab.page.locator(".slot .value .tag")).to_have_text("calibrated")
    expect(tab.main).to_contain_text("the interval holds the truth 90% of the time")
    low, high = map(float, tab.page.locator(".interval").inner_text().strip("()").split(" to "))
    assert (low, high) == pytest.approx((case.slot()["low"], case.slot()["high"]), rel=0.01)


def test_a_set_is_typed_as_json_and_its_definition_is_told(case):
    case.define(type="set", match="exact")
    case.say(a=["x", "y"], b=["X", "y"])
    tab = case.open()
    expect(tab.page.locator(".slot header small")).to_have_text(
        "weighed by trust · a set, in any order · exact match"
    )
    tab.button("Resolve a").click()
    tab.dialog.get_by_label("Something else").check()
    tab.dialog.get_by_label("Value").fill("y, x")
    tab.page.keyboard.press("Enter")
    expect(tab.dialog.get_by_role("alert")).to_contain_text("Write a set as JSON")
    tab.dialog.get_by_label("Value").fill('["y", "x"]')
    expect(sides(tab.dialog)).to_have_text(["a", "b"])
    tab.submit("Resolve")
    assert case.slot()["truth"] == ["y", "x"]


@pytest.mark.parametrize(("choice", "right"), [("Keep", "b, c"), ("Drop", "b")])
def test_resolving_again_keeps_what_else_was_right_unless_told(case, choice, right):
    case.define()
    case.say(a="disk", b="dns", c="network")
    case.write("resolutions", truth="disk", also=["network"])
    tab = case.open()
    tab.button("Resolve a").click()
    tab.dialog.get_by_label("dns").check()
    expect(tab.dialog.get_by_label("Keep")).to_be_checked()
    tab.dialog.get_by_label(choice).check()
    expect(sides(tab.dialog).first).to_have_text(right)
    tab.submit("Resolve")
    expect(sides(tab.main).first).to_have_text(right)
