"""Every page, on the sample data."""

import re
from itertools import islice
from random import Random

import pytest
from playwright.sync_api import expect

from gerede import Client
from gerede_node.console import sample

# Each page, and something that only its data can put there.
PAGES = {
    ("cluster",): "database-is-down",
    ("agents",): "death spiral",
    ("agents", "fixer"): "It keeps repeating itself",
    ("agents", "deployer"): "roll-back-checkout",
    ("runs",): "looping, over",
    ("runs", "deployer", "restart-checkout"): "Steps 4 to 8",
    ("claims",): "rollback-is-safe",
    ("claims", "database-is-down"): "The primary answers SELECT 1",
    ("cases",): "checkout-errors",
    ("cases", "release"): "2.14.0",
    ("cases", "incident", "checkout-errors"): "contested",
    ("cases", "incident", "slow-search"): "full table scan is the same as missing index",
    ("cases", "incident", "late-emails"): "Left out as outliers: guesser",
    ("cases", "ticket", "7160"): "learnt from 130 truths",
    ("review",): "Who said what",
    ("learning",): "learnt from 130 truths",
    ("learning", "claims"): "Nothing has been learnt here yet",
    ("learning", "ticket", "desk"): "Twin of triage-2",
    ("records",): "reviewer scores fixer",
    ("facts",): "everyone knows",
    ("facts", "deploys-are-frozen"): "first hand",
}


@pytest.fixture(scope="module")
def team(shared_api):
    with Client(shared_api.node.url) as client:
        sample.seed([client])
    # After this, the node has no cause to add a fit in the middle of a test.
    assert shared_api.post("learn", {}, timeout=60).status == 200
    return shared_api


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_every_page_shows_its_data_and_fits(team, open_tab, scheme, width):
    tab = open_tab(team, color_scheme=scheme, viewport={"width": width, "height": 800})
    for names, text in PAGES.items():
        tab.go(*names)
        shown = tab.main.inner_text()
        assert text in shown, names
        assert not re.search(r"undefined|NaN|\[object|\bnull\b", shown), names
        assert not tab.page.locator(".problem").count(), names
        assert not tab.overflows(), names
    expect(tab.page.locator(".strip")).to_contain_text("Sample data")


def test_an_agents_page_agrees_with_the_api(team, open_tab):
    tab = open_tab(team, "agents", "fixer")
    trust, steps = team.get("trust", "fixer"), team.get("trust", "fixer", "coherence", limit=12)
    expect(tab.figure("Weight")).to_have_text(f"{trust['weight']:.2f}")
    earned = trust["weight"] / trust["coherence"]["score"] * trust["coherence"]["prior"]
    expect(tab.figure("Earned")).to_have_text(f"{earned:.2f}")
    repeated = [it["text"] for it in steps["items"] if it["repeated"]]
    assert repeated
    expect(tab.page.locator(".journal .repeated")).to_contain_text(repeated)
    periods = team.items("trust", "fixer", "derivations")
    expect(tab.section("Rating").locator("circle")).to_have_count(len(periods))


def test_lists_are_in_order_and_a_sorted_view_can_be_linked_to(team, open_tab):
    tab = open_tab(team, "claims")
    conflicted = team.get("claims", order="conflict", limit=8)["items"]
    expect(tab.column(1, "Most conflicted")).to_contain_text([it["claim"] for it in conflicted])
    tab.go("agents")
    ranking = team.items("trust")
    expect(tab.column(1)).to_have_text([it["agent"] for it in ranking])
    tab.link("Outcomes").click()
    tab.page.reload()
    outcomes = sorted((it["rating"]["outcomes"] for it in ranking), reverse=True)
    expect(tab.column(5)).to_have_text([str(it) for it in outcomes])
    tab.page.get_by_label("Filter by name").press_sequentially("SEN")
    expect(tab.column(1)).to_have_text(["sentry"])


def test_the_slider_goes_back_through_a_case_by_keyboard(team, open_tab):
    tab = open_tab(team, "cases", "incident", "checkout-errors")
    cause = tab.page.get_by_role("article", name="cause").locator(".value > bdi")
    expect(cause).to_have_text("connection pool exhausted")
    tab.tab_to(tab.page.get_by_role("slider"))
    for key in ("Home", "ArrowRight", "ArrowRight"):
        tab.page.keyboard.press(key)
    expect(cause).to_have_text("DNS")
    tab.page.reload()
    expect(cause).to_have_text("DNS")
    expect(tab.column(1, "History")).to_have_count(3)
    tab.page.get_by_role("slider").press("End")
    expect(cause).to_have_text("connection pool exhausted")


def test_search_and_theme_by_keyboard(team, open_tab):
    tab = open_tab(team, color_scheme="light")
    tab.page.keyboard.press("/")
    tab.page.keyboard.type("pool exhausted\n")
    tab.tab_to(tab.section("Claims, notes").get_by_role("link", name="checkout-errors").first)
    tab.page.keyboard.press("Enter")
    expect(tab.title).to_have_text("checkout-errors")
    expect(tab.main).to_be_focused()
    tab.button("Switch between light and dark").press("Enter")
    tab.page.reload()
    expect(tab.page.locator("body")).to_have_css("background-color", "rgb(20, 23, 26)")


def test_an_unknown_address_says_so(team, open_tab):
    tab = open_tab(team, "constructor")
    expect(tab.title).to_have_text("There is no such page")
    tab.page.goto(f"{tab.url}/#/claims/%FF")
    tab.settle()
    expect(tab.title).to_have_text("There is no such page")


def test_the_sample_has_no_record_of_the_agents_that_the_readme_scores(team):
    assert [team.get("trust", name)["weight"] for name in ("scout", "probe")] == [0.5, 0.5]


def test_the_sample_is_seeded_once_and_its_work_is_accepted(team):
    before = team.get("status")
    with Client(team.node.url) as client:
        sample.seed([client])
    assert team.get("status") == before
    assert before["faults"]["clock_skew_ms"] == 0
    assert len(team.write("records", list(islice(sample.work(Random(1)), 60)))) == 60
