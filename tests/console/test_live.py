"""What the page asks of the node, and when."""

from collections import Counter

from playwright.sync_api import expect


def await_polls(tab, number):
    for _ in range(number):
        tab.page.wait_for_event("requestfinished", lambda it: it.url.endswith("/v1/status"))


def test_a_still_node_is_asked_only_for_its_status_and_a_write_shows_at_once(shared_api, open_tab):
    tab = open_tab(shared_api, "claims", "live")
    await_polls(tab, 2)
    asked = set()
    tab.page.on("request", lambda it: asked.add(it.url.partition("/v1/")[2]))
    await_polls(tab, 2)
    assert asked == {"status"}
    shared_api.write("opinions", {"source": "scout", "claim": "live", "vote": True})
    expect(tab.figure("Belief")).to_have_text("0.45")


def test_requests_do_not_pile_up_behind_a_slow_one_while_records_arrive(shared_api, open_tab):
    tab = open_tab(shared_api, "claims", "busy")
    held, asked = [], Counter()
    tab.page.route("**/v1/records?*", lambda route: held.append(route))
    tab.page.on("request", lambda it: asked.update([it.url]))
    for sources in (100, 200, 300):
        votes = [{"source": f"a{n}", "claim": "busy", "vote": True} for n in range(sources)]
        shared_api.write("opinions", votes)
        expect(tab.main).to_contain_text(f"from {sources} sources")
    assert asked[held[0].request.url] == 1
    held[0].continue_()
    expect(tab.section("History").get_by_role("listitem")).to_have_count(8)


def test_an_update_keeps_focus_and_typing_while_the_ranking_moves(shared_api, open_tab):
    def score(agent, times):
        shared_api.write("outcomes", [{"source": "judge", "agent": agent, "score": 1}] * times)

    score("rival-1", 2)
    score("rival-2", 1)
    tab = open_tab(shared_api, "agents")
    tab.page.get_by_label("Filter by name").fill("rival")
    expect(tab.column(1)).to_have_text(["rival-1", "rival-2"])
    tab.page.get_by_label("Search").fill("half a th")
    tab.link("rival-2").focus()
    score("rival-2", 9)
    expect(tab.column(1)).to_have_text(["rival-2", "rival-1"])
    expect(tab.link("rival-2")).to_be_focused()
    expect(tab.page.get_by_label("Search")).to_have_value("half a th")
