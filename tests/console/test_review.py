"""The review queue, by keyboard."""

import pytest
from playwright.sync_api import expect

from gerede.records.roles import Role
from tests.console.test_text import NAMES

# The more sources give "disk", the later a case comes in the queue.
BACKERS = {"first": "ab", "second": "abc", "third": "abcd"}


def fill(api, type, backers=BACKERS, **definition):
    slots = {"cause": {"mode": "fused"} | definition}
    api.write("case-types", {"source": "ops", "name": type, "slots": slots})
    said = {case: dict.fromkeys(it, "disk") | {"z": "dns"} for case, it in backers.items()}
    rows = [
        {"source": f"{by}-{type}", "type": type, "case": case, "slot": "cause", "value": value}
        for case, values in said.items()
        for by, value in values.items()
    ]
    api.write("rows", rows)


class Desk:
    def __init__(self, api, tab, type):
        self.api, self.tab, self.type = api, tab, type
        self.keyboard = tab.page.keyboard
        self.question = tab.page.locator(".question")
        self.scores = tab.section("Last resolution").locator(".scores dd")

    def press(self, key, then):
        """Presses a key, and waits until the question about the case `then` has the focus."""
        self.keyboard.press(key)
        label = f"{then} / cause" if then else "End of the queue"
        expect(self.tab.page.get_by_role("article", name=label, exact=True)).to_be_focused()
        self.tab.settle()

    def truths(self):
        cases = self.api.items("cases", self.type)
        return {it["case"]: truth for it in cases if (truth := it["slots"]["cause"]["truth"])}


@pytest.fixture
def open_desk(api, open_tab):
    def open_desk(*arguments, expected=(), **definition):
        fill(api, "t", *arguments, **definition)
        # A fit that came by itself, between two pages, would change the order.
        assert api.post("learn", {}, timeout=60).status == 200
        tab = open_tab(api, "search", expected=expected)
        tab.go("review", type="t")
        return Desk(api, tab, "t")

    return open_desk


def test_a_queue_is_worked_to_its_end_and_undone(open_desk):
    desk = open_desk()
    expect(desk.question.locator(".candidates small")).to_have_text(["a-t, b-t", "z-t"])
    slot = desk.api.get("cases", "t", "first")["slots"]["cause"]
    expect(desk.question).to_contain_text(f"{slot['probability']:.0%} likely, by weight")
    desk.press("a", then="second")
    expect(desk.scores).to_have_text(["a-t, b-t", "z-t"])
    desk.press("2", then="third")
    expect(desk.scores).to_have_text(["z-t", "a-t, b-t, c-t"])
    # Every one of these would be a command outside the box.
    desk.keyboard.type("ta sjku1r")
    desk.press("Enter", then=None)
    assert desk.truths() == {"first": "disk", "second": "dns", "third": "a sjku1r"}
    expect(desk.tab.page.locator("[aria-live]")).to_contain_text("matches no candidate")

    desk.press("u", then="third")
    desk.press("u", then="second")
    assert desk.truths() == {"first": "disk"}
    expect(desk.tab.button("Resolve as disk")).to_be_visible()
    desk.press("1", then="third")
    assert desk.truths() == {"first": "disk", "second": "disk"}


def test_moving_skipping_typing_and_held_keys_write_nothing(open_desk):
    desk = open_desk()
    for key, case in (("j", "second"), ("ArrowLeft", "first"), ("s", "second")):
        desk.press(key, then=case)
    expect(desk.tab.page.locator(".queue li").first).to_contain_text("skipped")
    desk.keyboard.type("ta")
    desk.press("Escape", then="second")
    desk.press("Control+a", then="second")
    desk.question.dispatch_event("keydown", {"key": "a", "repeat": True})
    desk.keyboard.type("/a1")
    expect(desk.tab.page.get_by_label("Search")).to_have_value("a1")
    desk.question.get_by_role("link", name="second / cause").click()
    expect(desk.tab.title).to_have_text("second")
    desk.keyboard.press("a")
    desk.tab.page.go_back()
    desk.tab.settle()
    desk.press("j", then="third")
    assert desk.truths() == {}


def test_the_queue_and_its_numbers_hold_still_while_records_arrive(open_desk):
    desk, asked = open_desk(), []
    desk.tab.page.on("request", lambda it: asked.append(it.url))
    place = {"type": "t", "case": "first", "slot": "cause"}
    desk.api.write("rows", [{"source": it, **place, "value": "dns"} for it in "pqrs"])
    expect(desk.question.locator(".value")).to_have_text("dns")
    desk.press("1", then="second")
    assert desk.truths() == {"first": "disk"}
    desk.api.write("resolutions", {"source": "other", **place, "case": "second", "truth": "dns"})
    expect(desk.question.locator(".value")).to_have_text("dnsresolved")
    desk.press("1", then="second")
    assert not [url for url in asked if "/v1/review" in url]
    desk.keyboard.press("r")
    expect(desk.tab.page.locator(".queue button")).to_have_text(["third / cause"])
    desk.press("u", then="first")
    assert desk.truths() == {"second": "dns"}


def test_a_value_that_nobody_gave_is_offered_and_a_refusal_keeps_the_place(open_desk):
    desk = open_desk(values=["disk", "dns", "power"], expected=["422"])
    expect(desk.question.locator(".candidates li").last).to_contain_text("powerNobody gave this")
    desk.keyboard.type("tflood\n")
    expect(desk.tab.main.get_by_role("alert")).to_be_visible()
    expect(desk.question).to_be_focused()
    desk.press("3", then="second")
    assert desk.truths() == {"first": "power"}


def test_a_long_queue_reads_its_next_page(open_desk):
    desk = open_desk({f"{n:02}": "a" for n in range(53)})
    expect(desk.question).to_contain_text("1 of 50+")
    desk.keyboard.type("j" * 49)
    expect(desk.question).to_contain_text("50 of 53")


def test_claims_are_reviewed_too_and_a_type_leaves_them_out(api, open_tab):
    fill(api, "t", {"first": "abcdefgh"})
    api.write("opinions", {"source": "scout", "claim": "up", "belief": 0, "disbelief": 0.3})
    tab = open_tab(api, "review")
    expect(tab.page.locator(".queue button")).to_have_text(["up", "first / cause"])
    tab.page.get_by_label("Resolve as the source").fill("checker")
    tab.page.keyboard.press("Escape")
    tab.page.keyboard.press("a")
    expect(tab.main).to_contain_text("Resolved up as false.")
    [resolution] = api.items("records", kind="resolution")
    assert (resolution["source"], resolution["truth"]) == ("checker", False)
    tab.page.get_by_label("Which questions").get_by_role("link", name="t", exact=True).click()
    expect(tab.page.locator(".queue button")).to_have_text(["first / cause"])


def test_only_a_judge_resolves_and_learns(guarded, open_tab):
    def sign_in(role):
        tab.enter("Token", guarded.token_of("user", role))
        expect(tab.page.locator(".identity")).to_be_visible()
        expect(desk.question).to_contain_text("Who said what")

    fill(api := guarded.apis[0], "t")
    desk = Desk(api, tab := open_tab(api, "review", expected=["401"]), "t")
    sign_in(Role.AGENT)
    expect(tab.main).to_contain_text("Resolving needs the role judge.")
    expect(desk.question.locator("button, input")).to_have_count(0)
    desk.keyboard.type("a1")
    desk.press("j", then="second")
    assert desk.truths() == {}
    tab.go("learning")
    expect(tab.button("Learn now")).to_have_count(0)
    tab.go("review")
    tab.button("Sign out").click()
    sign_in(Role.JUDGE)
    desk.press("a", then="second")
    assert desk.truths() == {"first": "disk"}
    desk.press("u", then="first")
    assert desk.truths() == {}


@pytest.mark.parametrize("name", NAMES, ids=["markup", "awkward", "proto"])
def test_a_name_stays_text_in_the_queue_and_in_a_fit(api, open_tab, name):
    api.write("case-types", {"source": "ops", "name": name, "slots": {name: {"mode": "fused"}}})
    for case in [name, *map(str, range(25))]:
        place = {"type": name, "case": case, "slot": name}
        values = {name: name, "a": "x", "b": "x"}
        rows = [{"source": s, **place, "value": v, "topic": name} for s, v in values.items()]
        api.write("rows", rows)
        if case != name:
            api.write("resolutions", {"source": "judge", **place, "truth": "x"})
    assert api.post("learn", {}, timeout=60).status == 200
    tab = open_tab(api, "review", viewport={"width": 360, "height": 800})

    def check(scope):
        assert name in tab.main.locator(scope).locator("bdi").all_text_contents()
        assert not tab.main.locator("img, script, .problem").count()
        assert not tab.overflows()

    check(".question")
    tab.page.get_by_role("link", name="learnt from 25 truths").click()
    tab.button("Evaluate").click()
    expect(tab.main).to_contain_text("On 25 resolved questions")
    check(".sources")
    tab.go("learning")
    check("table")
