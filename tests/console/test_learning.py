"""Fits, their sources and their probabilities, on the sample data."""

import pytest
from playwright.sync_api import expect

from gerede import Client
from gerede_node.console import sample


@pytest.fixture(scope="module")
def team(shared_api):
    with Client(shared_api.node.url) as client:
        sample.seed([client])
    assert shared_api.post("learn", {}, timeout=60).status == 200
    return shared_api


def numbers(cells):
    return [float(it.replace("\N{MINUS SIGN}", "-").rstrip("%")) for it in cells.all_inner_texts()]


def test_the_plot_and_its_table_agree_with_the_fit(team, open_tab):
    tab = open_tab(team, "learning")
    tab.link("ticket / desk").click()
    [fit] = team.items("fits")
    bins = fit["calibration"]
    expect(tab.column(3, "Calibration")).to_have_text([str(it["answers"]) for it in bins])
    hits = [100 * it["accuracy"] for it in bins]
    assert numbers(tab.column(2, "Calibration")) == pytest.approx(hits, abs=0.51)
    dots = tab.section("Calibration").locator("circle")
    heights = dots.evaluate_all("all => all.map(it => -it.cy.baseVal.value)")
    assert [it for _, it in sorted(zip(heights, hits, strict=True))] == sorted(hits)
    expect(tab.figure("Truths")).to_have_text("130")


def test_sources_show_their_accuracy_twins_topics_and_mistakes(team, open_tab):
    tab = open_tab(team, "learning", "ticket", "desk")
    known = sorted(team.items("case-types", "ticket", "sources"), key=lambda it: -it["accuracy"])
    expect(tab.column(1, "Sources").locator("a")).to_have_text([it["source"] for it in known])
    worths = [100 * it["worth"] for it in known]
    assert numbers(tab.column(3, "Sources")) == pytest.approx(worths, abs=0.051)
    best = known[0]
    expect(tab.column(2, "Sources").first).to_have_text(
        f"{best['accuracy']:.0%}{best['low']:.0%} to {best['high']:.0%}, on 130 resolved"
    )
    habits = tab.column(4, "Sources")
    for source, text in {
        "triage-1": "Twin of triage-2, triage-3",
        "keyword": "Says billing for returns",
        "mail": "Best at email",
    }.items():
        tab.page.get_by_label("Filter by name").fill(source)
        expect(habits).to_have_count(1)
        expect(habits).to_contain_text(text)
    expect(habits).not_to_contain_text("chat")


def test_an_evaluation_is_made_only_on_request(team, open_tab):
    tab, asked = open_tab(team, "learning"), []
    tab.page.on("request", lambda it: "/evaluation" in it.url and asked.append(it))
    tab.go("learning", "ticket", "desk")
    assert not asked
    tab.button("Evaluate").click()
    expect(tab.section("Evaluation")).to_contain_text("On 130 resolved questions")
    [request] = asked
    found = request.response().json()["slots"]["desk"]
    ways = [found[it] for it in ("accuracy", "by_weight", "majority_vote")]
    shares = [100 * it for it in (*ways, found["best_source"]["accuracy"])]
    assert numbers(tab.column(2, "Evaluation")) == pytest.approx(shares, abs=0.51)
    assert found["accuracy"] > found["majority_vote"]


def test_a_slot_shows_its_probability_its_basis_and_each_share(team, open_tab):
    doubt = team.get("review", type="ticket", limit=1)["items"][0]
    slot = team.get("cases", "ticket", doubt["name"], explain="true")["slots"]["desk"]
    tab = open_tab(team, "cases", "ticket", doubt["name"])
    expect(tab.page.locator(".likelihood")).to_have_text(
        f"{slot['probability']:.0%} likely, learnt from 130 truths, in the topic {slot['topic']}"
    )
    expect(tab.page.locator(".chosen .gauge")).to_have_text(f"{slot['probability']:.0%}")
    tab.page.get_by_text("Each source's share").click()
    shares = sorted(it["share"] for it in slot["accounts"])
    assert sorted(numbers(tab.page.locator(".share"))) == pytest.approx(shares, abs=0.0051)


def test_a_fit_is_overheard_without_its_piece(team, open_tab):
    told = open_tab(team, "cluster").section("Overheard")
    expect(told).to_contain_text("Node n1 fits a model to ticket / desk")
    assert team.items("records", kind="fit")[-1]["piece"][:20] not in told.inner_text()


def test_claims_are_learnt_once_there_is_enough(api, open_tab):
    tab = open_tab(api, "learning", "claims")
    expect(tab.main).to_contain_text("A fit needs about 20 resolutions")
    tab.button("Learn now").click()
    expect(tab.page.get_by_role("status")).to_have_text("There is too little to learn from.")
    tab.button("Evaluate").click()
    expect(tab.section("Evaluation")).to_contain_text("is resolved yet")

    truths = {f"c{n:02}": n % 2 == 0 for n in range(41)}
    for source, is_honest in (("honest", True), ("contrary", False)):
        votes = [{"claim": c, "vote": truth == is_honest} for c, truth in truths.items()]
        api.write("opinions", [{"source": source, **it} for it in votes])
    del truths["c00"]
    api.write("resolutions", [{"source": "j", "claim": c, "truth": t} for c, t in truths.items()])
    tab.button("Learn now").click()
    expect(tab.page.get_by_role("status")).to_have_text("Every fit is up to date.")
    expect(tab.figure("Truths")).to_have_text("40")
    expect(tab.column(1, "Sources").locator("a")).to_have_text(["honest", "contrary"])

    claim = api.get("claims", "c00")
    likely = ">99%" if claim["probability"] >= 0.995 else f"{claim['probability']:.0%}"
    assert likely != f"{claim['trusted']['probability']:.0%}"
    tab.go("claims")
    expect(tab.column(2, "All claims").first).to_have_text(f"{likely}learnt from 40 truths")
    tab.go("claims", "c00")
    expect(tab.figure("Likely")).to_have_text(likely)
    expect(tab.page.locator(".share")).to_have_count(2)
