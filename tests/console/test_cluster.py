"""Breaking and healing a real cluster from the page."""

import pytest
from playwright.sync_api import expect

from gerede_node.local import until
from tests.faults.test_damage import spoil
from tests.support.nodes import Cluster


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
    expect(tab.page.locator(".witness dd")).to_have_text(["—", "—", "open"])

    tab.button("Heal").click()
    expect(tab.title).to_have_text("3 nodes, one memory")
    expect(tab.page.locator(".witness dd")).to_have_text(["open"] * 3)
    expect(tab.column(3, "Nodes")).to_have_text([n3.get("status")["digest"][:8]] * 3)
    tab.page.get_by_label("Claim or case to compare").select_option(label="db-is-down")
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
        expect(tab.column(1, "Nodes").nth(2)).to_contain_text("no answer")
        expect(other.page.locator(".strip")).to_contain_text("The node does not answer")
    finally:
        whole.nodes[2].start()
    expect(tab.title).to_have_text("3 nodes, one memory")
    expect(other.page.locator(".strip")).to_contain_text("Live from n3")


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
