"""Where a fact's body came from, and whom it has not reached."""

from playwright.sync_api import expect


def test_a_fact_that_nobody_listens_for_is_not_known_to_everyone(shared_api, open_tab):
    told = {"source": "crier", "fact": "unheard", "group": "void", "body": "Hello?"}
    shared_api.write("announcements", told)
    tab = open_tab(shared_api, "facts", "unheard")
    expect(tab.page.locator(".lede .tag")).to_have_text(["nobody listens"])
    expect(tab.page.locator("blockquote")).to_have_text(
        "Hello?Announced by crier to the group void"
    )
    expect(tab.section("Not reached")).to_contain_text("Nobody listens where it was announced.")
    tab.go("facts", name="unheard")
    expect(tab.column(1)).to_contain_text(["Announced by crier to the group void"])
    expect(tab.column(4)).to_have_text(["nobody listens"])

    shared_api.write("listeners", {"source": "ear", "group": "void", "catch_up": True})
    expect(tab.column(4)).to_have_text(["everyone knows"])


def test_listeners_that_lack_a_fact_are_shown_with_the_reason(shared_api, open_tab):
    group = {"group": "ops"}
    shared_api.write("listeners", {"source": "picky", "min_weight": 0.9, **group})
    shared_api.write("announcements", {"source": "rumour", "fact": "leak", **group})
    shared_api.write("listeners", {"source": "tardy", **group})
    tab = open_tab(shared_api, "facts", "leak")
    expect(tab.page.locator(".lede .tag")).to_have_text(["1 withheld", "1 missed"])
    for why, agent in (("withheld", "picky"), ("missed", "tardy")):
        expect(tab.page.get_by_role("group", name=why).get_by_role("link")).to_have_text([agent])
    tab.go("facts", name="leak")
    expect(tab.column(5)).to_have_text(["picky, tardy"])

    shared_api.write("mutes", {"source": "ops", "agent": "rumour"})
    tab.link("leak").click()
    expect(tab.page.locator(".lede .tag").first).to_have_text("not announced")
    expect(tab.section("Who knows")).to_contain_text("Nobody.")
    expect(tab.page.get_by_role("group", name="withheld")).to_contain_text("picky")


def test_a_lineage_names_the_source_of_a_later_body(shared_api, open_tab):
    shared_api.write("listeners", {"source": "reader", "group": "news"})
    tab = open_tab(shared_api, "agents", "reader")
    for source, body, origin in (("first", "v1", "first"), ("next", "v2", "firstbody from next")):
        told = {"source": source, "fact": "version", "group": "news", "body": body}
        shared_api.write("announcements", told)
        expect(tab.column(1, "Knows")).to_have_text([f"version{body}"])
        expect(tab.column(2, "Knows")).to_have_text([origin])
