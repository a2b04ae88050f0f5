"""What every form has in common: who signs, what it promises, and how it is sent."""

import os
import shlex
import subprocess
import sys

from playwright.sync_api import expect

from gerede.records.roles import Role
from tests.support.needs import needs
from tests.support.records import vote


def outcomes(api, agent):
    return api.get("trust", agent)["rating"]["outcomes"]


def test_forms_sign_as_the_operator_whoever_was_spoken_for_last(shared_api, open_tab):
    tab = open_tab(shared_api, "claims")
    tab.button("State an opinion").click()
    tab.dialog.get_by_label("Claim").fill(" spaced ")
    tab.dialog.get_by_label("Source").fill("spoken-for ")
    tab.submit("State it")
    expect(tab.title).to_have_text("spaced")
    tab.button("Resolve").click()
    expect(tab.dialog.locator(".subject")).to_have_text("spaced")
    tab.dialog.get_by_label("True").check()
    tab.submit("Resolve")
    assert outcomes(shared_api, "spoken-for") == 1

    tab.go("agents", "spoken-for")
    tab.button("Mute").click()
    tab.dialog.get_by_label("Note").fill("It makes things up")
    tab.submit("Mute")
    expect(tab.section("Mutes")).to_contain_text("operator mutes spoken-forIt makes things up")


def test_retracting_says_whether_the_score_stays(shared_api, open_tab):
    shared_api.write("opinions", [vote(it, "lost") for it in ("dodger", "pardoned")])
    shared_api.write("resolutions", {"source": "judge", "claim": "lost", "truth": False})
    tab = open_tab(shared_api, "claims", "lost")
    tab.button("Retract the opinion of pardoned").click()
    expect(tab.dialog).to_contain_text("pardoned is scored again as if it had not written this")
    tab.submit("Retract")
    tab.button("Retract the opinion of dodger").click()
    tab.dialog.get_by_label("Source").fill("dodger")
    expect(tab.dialog).to_contain_text("dodger keeps its score")
    tab.submit("Retract")
    assert [outcomes(shared_api, it) for it in ("pardoned", "dodger")] == [0, 1]


def test_a_truth_is_chosen_whole_or_read_as_a_person_means_it(case):
    case.define(match="exact")
    long = "The connection pool of the checkout service ran dry, after the deploy of version "
    case.say(a=long + "1", b=long + "2", c=42, d="42")
    tab = case.open(expected=["422"])
    tab.button("Resolve a").click()
    rivals = [long + "1", long + "2", "42", '"42"', "Something else"]
    assert sorted(tab.dialog.locator(".option").all_inner_texts()) == sorted(rivals)
    tab.dialog.get_by_label("Something else").check()
    tab.enter("Value", " ")
    expect(tab.dialog.get_by_role("alert")).to_have_text("Fill in “Value”.")
    for text, type in (("1.10", "text"), ("{oops", "text"), ("true", "boolean"), ("42 ", "number")):
        tab.dialog.get_by_label("Value").fill(text)
        expect(tab.dialog).to_contain_text(f"Its type is {type}.")
    tab.submit("Resolve")
    assert case.slot()["truth"] == 42

    tab.button("Retract the resolution of operator").click()
    tab.submit("Retract")
    assert case.slot()["truth"] is None
    tab.button("Resolve a").click()
    tab.dialog.get_by_label("Something else").check()
    case.define(type="number")
    tab.enter("Value", "many")
    refusal = tab.dialog.locator("form > .problem")
    expect(refusal).to_have_text("Truth: this slot takes only a number.")


def test_a_form_closes_with_its_page(shared_api, open_tab):
    tab = open_tab(shared_api, "agents")
    tab.go("claims", "left-behind")
    tab.button("State an opinion").click()
    tab.page.go_back()
    expect(tab.dialog).to_have_count(0)
    assert shared_api.get("claims", "left-behind")["opinions"] == 0


def test_a_form_shows_that_it_is_sending_and_a_retry_is_stored_once(shared_api, open_tab):
    tab, held = open_tab(shared_api, "claims", "once", expected=["net::ERR_", "422"]), []

    def lose_the_reply():
        tab.page.route("**/v1/opinions", lambda route: held.append(route), times=1)
        tab.button("State an opinion").click()
        tab.button("State it").click()
        expect(tab.button("Sending…")).to_be_disabled()
        expect(tab.button("Cancel")).to_be_disabled()
        tab.page.keyboard.press("Escape")
        while not held:
            tab.page.wait_for_timeout(10)
        assert held[0].fetch().status == 201
        held.pop().abort()
        expect(tab.dialog.get_by_role("alert")).to_contain_text("may or may not be saved")

    lose_the_reply()
    tab.submit("State it")
    assert shared_api.get("claims", "once")["opinions"] == 1

    lose_the_reply()
    tab.dialog.get_by_label("False").check()
    tab.button("State it").click()
    expect(tab.dialog.get_by_role("alert")).to_contain_text("first attempt was saved after all")
    assert shared_api.get("claims", "once")["opinions"] == 2


def test_a_token_that_stops_working_does_not_cost_the_note(guarded, open_tab):
    api = guarded.apis[0]
    tab = open_tab(api, "claims", "noted", expected=["401"])
    tab.enter("Token", guarded.token_of("writer", Role.AGENT))
    tab.button("State an opinion").click()
    tab.dialog.get_by_label("Note").fill("A long thought")
    api.write("revocations", {"agent": "writer"})
    tab.button("State it").click()
    tab.enter("A new token", guarded.token_of("successor", Role.AGENT))
    expect(tab.section("History")).to_contain_text("successor believes notedA long thought")


@needs("curl")
def test_no_role_is_offered_what_the_node_refuses(guarded, open_tab):
    api = guarded.apis[0]
    api.write("opinions", [vote(it, "ruled") for it in ("user", "other")])
    api.write("resolutions", {"claim": "ruled", "truth": True})
    api.write("resolutions", {"source": "user", "claim": "demoted", "truth": True})
    tab = open_tab(api, "claims", "ruled", expected=["401"])
    hint = shlex.split(tab.page.locator("pre").inner_text())
    hint = [{"FILE": str(guarded.secret_file)}.get(it, it) for it in hint[1:]]
    made = subprocess.check_output([sys.executable, "-m", "gerede_node", *hint], text=True)
    tab.enter("Token", made)

    def sign_in(role):
        tab.button("Sign out").click()
        tab.enter("Token", token := guarded.token_of("user", role))
        expect(tab.page.locator(".identity")).to_contain_text(role.name.lower())
        return token

    def commands(token):
        """Runs those of the empty pages, and returns their paths."""
        paths = []
        for names in (["cases"], ["facts"], ["runs", "root"], ["agents", "root"]):
            tab.go(*names)
            for text in tab.page.locator(".empty pre").all_inner_texts():
                run = ["sh", "-ec", text.replace("curl ", "curl --fail-with-body ")]
                subprocess.run(run, check=True, env=os.environ | {"GEREDE_TOKEN": token})
                paths += [it.rpartition("/")[2] for it in text.split() if "/v1/" in it]
        return paths

    assert commands(sign_in(Role.READER)) == []
    assert commands(sign_in(Role.AGENT)) == ["listeners", "announcements"]
    tab.go("claims", "demoted")
    expect(tab.main.get_by_role("button")).to_have_text(["State an opinion"])
    assert commands(sign_in(Role.JUDGE)) == ["outcomes"]
    tab.go("claims", "ruled")
    expect(tab.main).to_contain_text("A judge may not rule on its own score.")
    expect(tab.main.get_by_role("button")).to_have_text(["State an opinion", "Retract"])
    tab.go("claims", "demoted")
    expect(tab.main.get_by_role("button")).to_have_text(["Resolve", "State an opinion", "Retract"])
