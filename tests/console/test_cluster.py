"""Breaking and healing a real cluster from the page."""

import time

import pytest
from playwright.sync_api import expect

from gerede import Client
from gerede_node.console import sample
from gerede_node.local import until
from tests.faults.test_damage import spoil
from tests.support.nodes import Cluster
from tests.support.records import vote


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), 3) as cluster:
        yield cluster


@pytest.fixture
def whole(three):
    three.heal()
    three.mesh()
    three.converge()
    return three


def blocks(cluster):
    return [sorted(api.get("status")["faults"]["block"]) for api in cluster.apis]


def test_a_stroke_splits_the_cluster_and_healing_brings_the_answers_together(whole, open_tab):
    n1, _, n3 = whole.apis
    n1.write("opinions", {"source": "scout", "claim": "db-is-down", "vote": True})
    n1.write("case-types", {"source": "ops", "name": "incident", "slots": {"status": {}}})
    tab = open_tab(n1)
    likely = tab.page.locator(".witness .reading strong")
    expect(tab.title).to_have_text("3 nodes, one memory")
    expect(likely).to_have_text(["73%"] * 3)

    # From the outside, across both of n3's links.
    box = tab.page.locator(".network").bounding_box()
    tab.page.mouse.move(box["x"] + box["width"] * 0.2, box["y"] + box["height"] * 0.35)
    tab.page.mouse.down()
    tab.page.mouse.move(box["x"] + box["width"] * 0.55, box["y"] + box["height"] * 0.9, steps=3)
    tab.page.mouse.up()
    expect(tab.title).to_contain_text("Split in two")
    until(lambda: blocks(whole) == [["n3"], ["n3"], ["n1", "n2"]], "the cut")

    n3.write("opinions", {"source": "probe", "claim": "db-is-down", "vote": False})
    row = {"source": "probe", "type": "incident", "case": "7", "slot": "status", "value": "open"}
    n3.write("rows", row)
    expect(likely).to_have_text(["73%", "73%", "50%"])
    expect(tab.main).to_contain_text("2 different answers")
    expect(tab.column(3, "Nodes")).to_have_text(
        [it.get("status")["digest"][:8] for it in whole.apis]
    )
    expect(tab.column(4, "Nodes")).to_have_text(["n2", "n1", "none"])
    tab.go("cluster", type="incident", case="7")
    expect(tab.page.locator(".witness")).to_contain_text(["Not heard of", "Not heard of", "open"])

    tab.button("Heal").click()
    expect(tab.title).to_have_text("3 nodes, one memory")
    expect(tab.page.locator(".witness dd")).to_have_text(["open"] * 3)
    expect(tab.column(3, "Nodes")).to_have_text([n3.get("status")["digest"][:8]] * 3)
    tab.enter("Claim or case to compare", "db-is-down")
    expect(likely).to_have_text(["50%"] * 3)
    expect(tab.main).to_contain_text("the same answer")


def test_links_are_cut_and_mended_by_keyboard_and_other_faults_stay(whole, open_tab):
    whole.apis[1].faults(delay_ms=3)
    tab = open_tab(whole.apis[0])
    tab.tab_to(tab.button("Cut the link between n2 and n3"))
    tab.page.keyboard.press("Enter")
    expect(tab.button("Mend the link between n2 and n3")).to_be_focused()
    until(lambda: blocks(whole) == [[], ["n3"], ["n2"]], "the cut")
    # Records still go round by n1.
    expect(tab.title).to_have_text("3 nodes, one memory")
    tab.page.keyboard.press("Space")
    until(lambda: blocks(whole) == [[], [], []], "the mending")

    tab.button("Isolate n1").click()
    tab.button("Isolate n2").click()
    expect(tab.title).to_contain_text("Split 3 ways")
    expect(tab.column(1, "Nodes").nth(1)).to_contain_text("delays 3 ms")


def test_a_node_that_stops_is_shown_as_down_and_the_page_outlives_its_own(whole, open_tab):
    tab = open_tab(whole.apis[0], expected=["502", "503"])
    other = open_tab(whole.apis[2], expected=["net::ERR_", "503"])
    whole.nodes[2].stop()
    try:
        expect(tab.title).to_have_text("2 of 3 nodes answering")
        expect(tab.page.locator(".lede")).to_contain_text("cannot be told from here")
        expect(tab.section("Nodes")).to_contain_text("the command that starts it again")
        tab.button("Heal").click()
        expect(tab.page.get_by_role("status")).to_contain_text("n3 did not answer")
        expect(other.title).to_have_text("n3 does not answer")
        expect(other.link("n1")).to_have_attribute("href", f"{whole.nodes[0].url}/#/")
        expect(tab.column(1, "Nodes").nth(2)).to_contain_text("no answer")
        expect(other.page.locator(".strip")).to_contain_text("The node does not answer")
    finally:
        whole.nodes[2].start()
    expect(tab.title).to_have_text("3 nodes, one memory")
    expect(other.page.locator(".strip")).to_contain_text("Live from n3")


def test_a_case_that_one_side_lacks_is_not_the_same_answer(whole, open_tab):
    whole.partition(["n1", "n2"], ["n3"])
    n1, _, n3 = whole.apis
    n1.write("case-types", {"source": "ops", "name": "new", "slots": {"a": {}}})
    n1.write("rows", {"source": "s", "type": "new", "case": "1", "slot": "a", "value": "here"})
    tab = open_tab(n3, expected=["404"])
    tab.go("cluster", type="new", case="1")
    expect(tab.page.locator(".witness")).to_contain_text(["here", "here", "Not heard of"])
    expect(tab.page.locator(".subject .tag")).to_have_text("2 different answers")
    tab.go("cases", "new", "1")
    expect(tab.main).to_contain_text("n3 cannot reach 2 peers")


def test_only_a_node_that_stays_behind_is_catching_up(whole, open_tab):
    n1, _, n3 = whole.apis
    tab = open_tab(n1)
    expect(tab.title).to_have_text("3 nodes, one memory")
    # The page asks n3 just before its records arrive, every time.
    n3.faults(delay_ms=100)
    titles, deadline = set(), time.monotonic() + 2
    while time.monotonic() < deadline:
        n1.write("opinions", vote("busy", "work"))
        titles.add(tab.title.inner_text())
    assert titles == {"3 nodes, one memory"}

    # A lag in gossip that lasts would soon count as a lost link.
    behind = n3.get("status") | {"records": 0, "digest": "0" * 32}
    tab.page.route("**/v1/status", answering_for("n3", lambda route: route.fulfill(json=behind)))
    expect(tab.title).to_have_text("3 nodes, with n3 catching up")


def answering_for(node, handle):
    def route(it):
        return handle(it) if it.request.headers.get("gerede-node") == node else it.fallback()

    return route


def test_peers_that_refuse_are_not_dead_and_long_names_are_told_apart(tmp_path, open_tab):
    cluster = Cluster(tmp_path, 3)
    for number, node in enumerate(cluster.nodes):
        node.name = f"production-gerede-{number}.gerede"
    cluster.nodes[1].options += ["--auth", "required"]
    with cluster:
        first = cluster.apis[0]
        until(
            lambda: [it["state"] for it in first.get("status")["peers"]] == ["alive"] * 2, "links"
        )
        tab = open_tab(first, expected=["401", "404"])
        expect(tab.page.locator(".node .name")).to_have_text(["0", "1", "2"])
        expect(tab.title).to_have_text("3 nodes, not all in view")
        expect(tab.column(1, "Nodes").nth(1)).to_contain_text("refusedThis node needs a token")

        def lost(route):
            route.continue_(url=route.request.url + "/of-another-version")

        tab.page.route("**/v1/status", answering_for(cluster.nodes[2].name, lost))
        expect(tab.column(1, "Nodes").nth(2)).to_contain_text("refusedThere is no such path")
        expect(tab.page.locator(".node.down")).to_have_count(0)


def test_the_samples_start_leaves_a_cut_alone(start_cluster):
    [api] = start_cluster(1).apis
    api.faults(block=["n2"])
    with Client(api.node.url) as client:
        sample.seed([client])
    assert api.get("status")["faults"]["block"] == ["n2"]


def test_a_node_shows_what_its_disk_has_cost(api, open_tab):
    [lost] = api.write("opinions", {"source": "scout", "claim": "c", "vote": True})
    api.write("opinions", {"source": "probe", "claim": "c", "vote": True})
    api.node.stop()
    spoil(api.node, b'"source":"scout"', b'"source";"scout"')
    api.node.start()
    until(lambda: (it := api.get("status"))["damaged"] and not it["upkeep"]["repairing"], "repair")
    tab = open_tab(api, viewport={"width": 360, "height": 800})
    expect(tab.column(1, "Nodes").locator(".tag")).to_have_text(["damaged"])
    [damage] = api.get("status")["damaged"]
    report = tab.section("Nodes").locator(".problem")
    expect(report).to_contain_text(f"n1 has lost 1 record to a damaged disk ({lost})")
    expect(report).to_contain_text(damage["file"])
    assert not tab.overflows()


def test_a_node_shows_that_it_is_repairing(shared_api, open_tab):
    tab = open_tab(shared_api)
    tags = tab.column(1, "Nodes").locator(".tag")
    expect(tags).to_have_count(0)
    # A real repair of so small a log may be over between two polls.
    status = shared_api.get("status")
    status["upkeep"]["repairing"] = True
    tab.page.route("**/v1/status", lambda route: route.fulfill(json=status))
    expect(tags).to_have_text(["repairing"])
