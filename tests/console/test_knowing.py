"""A page says only what is so, and of the moment that it shows."""

import time
from datetime import datetime, timedelta, timezone

from playwright.sync_api import expect

from tests.support.records import vote


def test_a_resolved_case_is_no_longer_contested(case):
    case.define()
    for name in "12":
        case.say(name, pro="disk", contra="dns")
    case.write("resolutions", "1", truth="disk")
    tab = case.open_tab(case.api, "cases", case.type)
    tab.link("Contested").click()
    expect(tab.column(1)).to_have_text(["2"])
    assert not case.slot()["contested"]


def test_a_past_view_shows_only_the_past(case):
    case.define(mode="fused", match="exact")
    [first] = case.write("rows", source="early", value="disk")
    case.say(later_muted="dns", odd=7)
    time.sleep(0.01)
    then = datetime.now(timezone(timedelta(hours=2))).isoformat(timespec="milliseconds")
    time.sleep(0.01)
    case.api.write("retractions", {"source": "ops", "target": first})
    case.api.write("mutes", {"source": "ops", "agent": "later_muted"})
    case.define(type="string")
    case.write("resolutions", truth="power")
    case.api.write("closings", {"source": "closer", "type": case.type, "case": "1"})

    tab = case.open()
    says = ["closes the case", "resolves it as power", "7misfit", "dnsmuted", "diskretracted"]
    expect(tab.column(3, "History")).to_have_text(says)
    expect(tab.column(1, "History")).to_contain_text(["closer", "judge"])

    tab.page.goto(f"{tab.page.url}?as_of={then}")
    expect(tab.column(3, "History")).to_have_text(["7", "dns", "disk"])
    expect(tab.page.locator(".timeline strong")).not_to_have_text("now")
    expect(tab.page.locator(".slot header small")).to_contain_text("exact match")
    expect(tab.main.get_by_role("button")).to_have_count(0)
    tab.link("Back to now, to make changes").click()
    expect(tab.button("Resolve a")).to_be_visible()

    tab.go("cases", case.type, "1", as_of="yesterday")
    expect(tab.main.get_by_role("alert")).to_contain_text("names no moment")


def test_what_nobody_has_mentioned_is_not_heard_of(case):
    case.define()
    tab = case.open(expected=["404"])
    expect(tab.page.locator(".lede")).to_have_text("Not heard of.")
    tab.go("agents", "nobody")
    expect(tab.page.locator(".lede")).to_have_text("Not heard of.")
    expect(tab.main.locator(".figure, button")).to_have_count(0)
    tab.go("cases", "no-such-type", "1")
    expect(tab.main.get_by_role("alert")).to_contain_text("Not heard of. There is no case type")


def test_the_most_conflicted_are_found_or_the_list_says_that_it_is_partial(api, open_tab):
    # Among newcomers these would be even, and the last far from it.
    api.write("outcomes", [{"source": "judge", "agent": "weak", "score": 0}] * 60)
    for source, side in (("pro", True), ("weak", False)):
        api.write("opinions", [vote(source, f"even-{n}", side) for n in range(1100)])
    sides = {"pro": True, "contra": False, "weak": True}
    api.write("opinions", [vote(by, "worst", side) for by, side in sides.items()])
    api.get("claims", order="conflict", timeout=60)
    tab = open_tab(api, "claims")
    conflicted = tab.section("Most conflicted")
    expect(tab.column(1, "Most conflicted").first).to_have_text("worst")
    expect(conflicted).not_to_contain_text("Only some")

    # As if there were five times as many.
    tab.page.route(
        "**/v1/claims?*ranked=5000*",
        lambda route: route.continue_(url=route.request.url.replace("=5000", "=1000")),
    )
    tab.page.reload()
    expect(conflicted).to_contain_text("Only some are ranked")
    tab.link("Rank them all").click()
    expect(tab.column(1, "Most conflicted").first).to_have_text("worst")
