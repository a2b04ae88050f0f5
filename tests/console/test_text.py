"""Users' text stays text."""

import pytest
from playwright.sync_api import expect

from gerede_node.api.console import ROUTES

NAMES = [
    "<img src=x onerror=alert(1)></td><script>alert(2)</script>",
    "\"'`${1}` a/b\\c?d=e&f#g %2F+ 🦜👩‍🔬 שלום مرحبا \u202eevil " + "W" * 200,
    "__proto__",
]


@pytest.mark.parametrize("name", NAMES, ids=["markup", "awkward", "proto"])
def test_a_name_shows_as_itself_and_links_to_itself(shared_api, open_tab, name):
    said, case = {"source": name, "note": name}, {"type": name, "case": name}
    shared_api.write(
        "records",
        [
            {"kind": "case_type", **said, "name": name, "slots": {name: {"mode": "fused"}}},
            {"kind": "entry", **said, "text": name, "action": name},
            {"kind": "announcement", **said, "fact": name, "body": name},
            {"kind": "row", **said, **case, "slot": name, "value": name},
            {"kind": "opinion", **said, "claim": name, "vote": True},
        ],
    )
    tab = open_tab(shared_api, viewport={"width": 360, "height": 800})

    def check():
        tab.settle()
        assert name in tab.main.locator("bdi").all_text_contents()
        assert not tab.main.locator("img, script, .problem").count()
        assert not tab.overflows()

    check()
    for listing in (["agents"], ["claims"], ["facts"], ["cases", name]):
        tab.go(*listing)
        check()
        tab.column(1).get_by_role("link", name=name, exact=True).first.click()
        expect(tab.title).to_have_text(name)
        check()
    expect(tab.page.locator(".slot .value")).to_have_text(name)
    tab.go("search", q=name)
    check()
    for family in ("claims", "cases", "facts"):
        link = tab.section("Claims, notes").locator(f"a[href^='#/{family}/']").first
        expect(link).to_contain_text(name[:20])


@pytest.mark.parametrize("name", NAMES, ids=["markup", "awkward", "proto"])
def test_a_name_stays_text_in_scores_spellings_and_aliases(api, open_tab, name):
    place = {"type": name, "case": name, "slot": name}
    api.write("case-types", {"source": "ops", "name": name, "slots": {name: {"mode": "fused"}}})
    values = {name: name, "a": "x", "b": "x", "c": "y"}
    api.write("rows", [{"source": s, **place, "value": v} for s, v in values.items()])
    api.write("aliases", {"source": name, "note": name, **place, "value": name, "same_as": "x"})
    api.write("resolutions", {"source": "judge", **place, "truth": name})
    tab = open_tab(api, "cases", name, name, viewport={"width": 360, "height": 800})
    expect(tab.page.locator(".scores dd").first).to_contain_text(name)
    expect(tab.page.locator(".also")).to_contain_text(name[:20])
    expect(tab.page.locator(".aliases a")).to_have_text(name)
    assert not tab.overflows()
    for opener, choice in (("Add alias", "Every case"), ("Resolve", "x")):
        tab.main.get_by_text(opener, exact=True).click()
        tab.dialog.get_by_role("radio", name=choice).check()
        expect(tab.dialog).to_contain_text(name)
        assert tab.dialog.evaluate("it => it.scrollWidth <= it.clientWidth")
        assert not tab.page.locator(":is(main, dialog) :is(img, script, .problem)").count()
        tab.button("Cancel").click()


def test_every_file_is_served_under_the_policy(shared_api):
    for route in ROUTES:
        response = shared_api.request("GET", route.path)
        policy = response.headers["Content-Security-Policy"]
        assert response.status == 200
        assert policy.startswith("default-src 'none'") and "unsafe" not in policy
        assert response.headers["X-Content-Type-Options"] == "nosniff"
        assert ("immutable" in response.headers["Cache-Control"]) == (route.path != "/")


def test_the_browser_enforces_the_policy(shared_api, open_tab):
    tab = open_tab(shared_api, expected=["TrustedHTML"])
    markup = "try { document.body.innerHTML = '<b>x</b>' } catch (error) { error.name }"
    assert tab.page.evaluate(markup) == "TypeError"
