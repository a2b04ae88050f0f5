"""The main flows, for any browser on any network."""

from playwright.sync_api import expect

from tests.support.records import now


def judge_a_claim(tab):
    tab.go("claims")
    tab.button("State an opinion").click()
    tab.dialog.get_by_label("Claim").fill("disk-is-full")
    tab.dialog.get_by_label("Source").fill("scout")
    tab.submit("State it")
    expect(tab.figure("Belief")).to_have_text("0.45")
    tab.button("Resolve").click()
    tab.dialog.get_by_label("True").check()
    expect(tab.dialog.locator(".scores dd")).to_have_text(["scout", "nobody"])
    tab.submit("Resolve")
    tab.section("Scored").get_by_role("link", name="scout").click()
    expect(tab.section("Rating")).to_contain_text("from 1 outcome")
    tab.button("Mute").click()
    tab.submit("Mute")
    expect(tab.figure("Weight")).to_have_text("0.00")
    tab.button("Retract the mute of operator").click()
    tab.submit("Retract")
    expect(tab.button("Mute")).to_be_visible()


def open_a_case(api):
    slots = {"cause": {"mode": "fused"}}
    api.write("case-types", {"source": "ops", "name": "incident", "slots": slots})
    row = {"type": "incident", "case": "1", "slot": "cause"}
    for source, value in (("a", "dns"), ("b", 2**60 + 1)):
        api.write("rows", row | {"source": source, "value": value})
        now()


def judge_the_case(tab):
    tab.go("search", q="dns")
    tab.main.get_by_role("link", name="dns").click()
    tab.button("Resolve cause").click()
    tab.dialog.get_by_label(str(2**60 + 1)).check()
    tab.submit("Resolve")
    expect(tab.page.locator(".scores dd")).to_have_text(["b", "a"])
    tab.page.get_by_role("slider").press("Home")
    expect(tab.page.locator(".slot .value > bdi")).to_have_text("dns")
