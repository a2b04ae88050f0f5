"""Everything can be reached: by a filter, by a link, by the next page or by opening it."""

from urllib.parse import urlsplit

from playwright.sync_api import expect

from gerede_node.config import DEFAULT_API
from tests.support.records import now, vote


def test_any_of_many_agents_is_found(api, open_tab):
    api.write("opinions", [vote(f"agent-{n}", f"c{n % 100}") for n in range(5100)])
    api.write("outcomes", [{"source": "judge", "agent": "agent-1", "score": 0}] * 3)
    api.get("trust", timeout=60)
    tab = open_tab(api, "agents")
    tab.link("Weight ↓").click()
    expect(tab.column(1).first).to_have_text("agent-1")
    tab.go("search", q="agent-1")
    found = tab.section("Agents")
    expect(found.get_by_role("listitem").first).to_have_text("agent-1")
    expect(found.get_by_role("link", name="Next page")).to_be_visible()


def test_filters_ignore_case_and_take_any_text(shared_api, open_tab):
    shared_api.write("opinions", [vote("Ünal", it) for it in ("Release-2.1", "release-22")])
    shared_api.write("memories", {"source": "Ünal", "text": "We RELEASE on Mondays"})
    shared_api.write("announcements", {"source": "Ünal", "fact": "Build.Done"})
    tab = open_tab(shared_api, "claims")
    box = tab.page.get_by_label("Filter by name")
    box.fill("rELease")
    names = ["Release-2.1", "We RELEASE on Mondays", "release-22"]
    expect(tab.column(1, "All claims")).to_have_text(names)
    box.fill(".")
    expect(tab.column(1, "All claims")).to_have_text(["Release-2.1"])
    for page, text, name in (("facts", "d.d", "Build.Done"), ("agents", "üNA", "Ünal")):
        tab.go(page)
        box.fill(text)
        expect(tab.column(1).locator("b")).to_have_text([name])


def test_an_agents_page_leads_to_what_it_said_and_how_it_did(case):
    api = case.api
    case.define()
    case.say(walker="disk")
    api.write("opinions", [vote("walker", "its-own"), vote("other", "not-its-own")])
    api.write("outcomes", {"source": "coach", "agent": "walker", "score": 0.25})
    api.write("entries", {"source": "walker", "run": "stroll", "text": "One step"})
    tab = case.open_tab(api, "agents", "walker")
    leads = {
        "Its claims": "its-own",
        "Its rows in cases": "walker gives disk",
        "Its outcomes": "coach scores walker 0.25",
        "Its runs": "stroll",
    }
    for lead, text in leads.items():
        tab.link(lead).click()
        expect(tab.main.locator("tbody tr, ol.talk li")).to_contain_text([text])
        expect(tab.main.locator("tbody tr, ol.talk li")).to_have_count(1)
        tab.page.go_back()


def test_pages_turn_both_ways_from_their_top_and_a_bad_link_leads_back(shared_api, open_tab):
    shared_api.write("announcements", [{"source": "s", "fact": f"page-{n:02}"} for n in range(70)])
    tab = open_tab(shared_api, "facts", expected=["422"])
    tab.page.get_by_label("Filter by name").fill("page-")
    first = tab.column(1).locator("b").first
    for link, name in (("Next page →", "page-30"), ("Next page →", "page-60")):
        expect(tab.page.locator(".loading")).to_have_count(0)
        tab.link(link).click()
        expect(first).to_have_text(name)
        expect(first).to_be_in_viewport()
    tab.page.reload()
    tab.link("← Previous page").click()
    expect(first).to_have_text("page-30")
    tab.go("facts", name="page-", cursor="junk")
    expect(tab.main.get_by_role("alert")).to_be_visible()
    tab.link("← Previous page").click()
    expect(first).to_have_text("page-00")


def test_the_slider_reaches_a_long_historys_first_row(case):
    case.define(mode="latest")
    case.say(s="first")
    now()
    row = {"source": "s", "type": case.type, "case": "1", "slot": "a"}
    for part in range(3):
        case.api.write("rows", [row | {"value": f"{part}-{n}"} for n in range(100)])
    tab = case.open()
    expect(tab.page.get_by_role("slider")).not_to_have_attribute("max", "2")
    tab.page.get_by_role("slider").press("Home")
    expect(tab.page.locator(".slot .value > bdi")).to_have_text("first")


def test_what_is_cut_short_opens(case):
    slots = {name: {"mode": "fused"} for name in "abcdef"}
    case.api.write("case-types", {"source": "ops", "name": case.type, "slots": slots})
    case.say(**{f"voice-{n:02}": "words " * 50 + "end" for n in range(14)})
    case.write("rows", slot="f", value="sixth")
    tab = case.open()
    candidates = tab.page.locator(".candidates").first
    expect(candidates).not_to_contain_text("end")
    candidates.get_by_role("button", name="show all").click()
    candidates.get_by_role("button", name="6 more").click()
    expect(candidates).to_contain_text("words end")
    expect(candidates.get_by_role("link")).to_have_count(14)
    tab.go("cases", case.type)
    tab.link("Show all 6 slots").click()
    expect(tab.column(7)).to_contain_text(["sixth"])

    tab.go("cluster")
    for text, subject in ((f"{case.type}/1", "1"), ("never-offered", "never-offered")):
        tab.enter("Claim or case to compare", text)
        expect(tab.page.locator(".subject a")).to_have_text(subject)


def test_hints_fit_the_node_that_gives_them(start_cluster, open_tab):
    cluster = start_cluster(1)
    [node], tab = cluster.nodes, open_tab(cluster.apis[0], expected=["net::ERR_", "503"])
    expect(tab.page.locator(".lede")).to_contain_text(f"--join {node.gossip} --cluster=gerede")
    port = int(tab.page.locator(".empty code").inner_text().rpartition("--port ")[2])
    assert port not in (DEFAULT_API.port, urlsplit(tab.url).port)
    node.stop()
    node.gossip, node.options = None, []
    node.start()
    expect(tab.page.locator(".lede")).to_contain_text("It takes no peers")
