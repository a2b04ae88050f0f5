"""Writing from the console, with and without a token."""

import subprocess

from playwright.sync_api import expect

from gerede.records.roles import Role
from tests.support.needs import needs


def test_a_claim_is_stated_resolved_and_retracted(shared_api, open_tab):
    tab = open_tab(shared_api, "claims")
    tab.tab_to(tab.button("State an opinion"))
    # The claim; "False"; two steps less sure; the source.
    for keys in ("Enter", "x", "Tab", "ArrowRight", "Tab", "ArrowLeft", "ArrowLeft", "Tab"):
        tab.page.keyboard.press(keys)
    tab.page.keyboard.type("scout\n")
    expect(tab.title).to_have_text("x")
    expect(tab.figure("Disbelief")).to_have_text("0.40")
    [account] = shared_api.get("claims", "x", explain="true")["accounts"]
    assert (account["source"], round(account["opinion"]["disbelief"], 6)) == ("scout", 0.8)

    tab.button("Resolve").click()
    tab.dialog.get_by_label("False").check()
    tab.dialog.get_by_label("Source").fill("judge")
    tab.submit("Resolve")
    expect(tab.main).to_contain_text("resolved false")
    assert shared_api.get("trust", "scout")["rating"]["outcomes"] == 1

    for record in ("resolution of judge", "opinion of scout"):
        tab.button(f"Retract the {record}").click()
        tab.submit("Retract")
    expect(tab.main).to_contain_text("Nobody has an opinion")
    assert shared_api.get("claims", "x")["truth"] is None


def test_a_slot_is_resolved_to_the_very_value_and_a_row_retracted(shared_api, open_tab):
    large = 2**60 + 1
    slots = {"count": {"mode": "fused", "type": "number"}}
    shared_api.write("case-types", {"source": "ops", "name": "tally", "slots": slots})
    place = {"type": "tally", "case": "1", "slot": "count"}
    shared_api.write(
        "rows", [{"source": s, **place, "value": v} for s, v in (("a", 7), ("b", large))]
    )
    tab = open_tab(shared_api, "cases", "tally", "1")

    def slot():
        return shared_api.get("cases", "tally", "1")["slots"]["count"]

    tab.button("Resolve count").click()
    tab.dialog.get_by_label(str(large)).check()
    tab.submit("Resolve")
    assert slot()["truth"] == large
    tab.button("Resolve count").click()
    tab.dialog.get_by_label("Something else").check()
    tab.dialog.get_by_label("Value").fill("12")
    tab.submit("Resolve")
    assert slot()["truth"] == 12
    tab.button("Retract the row of a").click()
    tab.submit("Retract")
    expect(tab.page.locator("tr.ignored")).to_have_count(1)
    assert [it["value"] for it in slot()["candidates"]] == [large]


def test_muting_and_a_refusal_and_escape(shared_api, open_tab):
    shared_api.write("opinions", {"source": "loud", "claim": "noise", "vote": True})
    tab = open_tab(shared_api, "agents", "loud", expected=["422"])
    tab.button("Mute").click()
    tab.dialog.get_by_label("Source").fill("..")
    tab.page.keyboard.press("Enter")
    expect(tab.dialog.get_by_role("alert")).to_contain_text("Source: a name is")
    assert not shared_api.get("trust", "loud")["muted"]
    tab.dialog.get_by_label("Source").fill("ops")
    tab.submit("Mute")
    expect(tab.figure("Weight")).to_have_text("0.00")
    tab.button("Unmute").click()
    tab.page.keyboard.press("Escape")
    expect(tab.button("Unmute")).to_be_focused()
    assert shared_api.get("trust", "loud")["muted"]


@needs("curl")
def test_the_commands_on_empty_pages_fill_them(api, open_tab):
    tab = open_tab(api)
    for names in (["agents"], ["claims"], ["cases"], ["facts"], ["claims", "it's $(false)"]):
        tab.go(*names)
        commands = tab.page.locator(".empty pre")
        subprocess.run(["sh", "-ec", commands.inner_text()], check=True, capture_output=True)
        expect(commands).to_have_count(0)


def test_a_token_is_asked_for_and_its_role_decides_what_is_offered(guarded, open_tab):
    def sign_in(text):
        tab.enter("Token", text)

    api, token = guarded.apis[0], guarded.token_of
    tab = open_tab(api, "claims", "x", expected=["401"])
    expect(tab.title).to_have_text("This node needs a token")
    sign_in("wrong")
    expect(tab.page.get_by_role("alert")).to_contain_text("not signed with this cluster's secret")

    sign_in(token("viewer", Role.READER))
    expect(tab.page.locator(".identity")).to_contain_text("viewer")
    expect(tab.main.get_by_role("button")).to_have_count(0)
    tab.button("Sign out").click()
    sign_in(token("scout", Role.AGENT))
    expect(tab.main.get_by_role("button")).to_have_text(["State an opinion"])
    tab.page.reload()
    tab.button("State an opinion").click()
    tab.submit("State it")
    expect(tab.column(1, "Sources")).to_have_text(["scout"])

    slots = {"a": {"mode": "fused"}}
    api.write("case-types", {"name": "t", "slots": slots})
    place = {"type": "t", "case": "1", "slot": "a"}
    api.write("rows", [{"source": it, **place, "value": it} for it in "xyz"])
    api.write("aliases", {**place, "value": "x", "same_as": "y"})
    tab.go("cases", "t", "1")
    expect(tab.page.locator(".aliases li")).to_have_count(1)
    expect(tab.main.get_by_role("button")).to_have_count(0)
    judge = open_tab(api, "cases", "t", "1", expected=["401"])
    judge.enter("Token", token("judge", Role.JUDGE))
    expect(judge.page.locator(".aliases li")).to_have_count(1)
    expect(judge.main.get_by_role("button")).to_have_text(["Add alias", "Resolve"])
    judge.button("Add alias in a").click()
    judge.submit("Declare")
    judge.button("Retract the alias of judge").first.click()
    judge.submit("Retract")
    expect(judge.page.locator(".aliases li")).to_contain_text(["by root"])
    expect(judge.page.locator(".aliases li")).to_have_count(1)

    api.write("revocations", {"agent": "scout"})
    expect(tab.page.get_by_role("alert")).to_contain_text("revoked")
