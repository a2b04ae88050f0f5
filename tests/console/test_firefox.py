import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console import flows
from tests.support.needs import require


@pytest.fixture
def browser():
    firefox = require("firefox-esr")
    with sync_playwright() as playwright:
        # This channel speaks WebDriver BiDi, and so needs no patched build.
        yield playwright.firefox.launch(channel="moz-firefox", executable_path=firefox)


def test_the_main_flows(start_cluster, open_tab):
    cluster = start_cluster(2)
    cluster.mesh()
    tab = open_tab(api := cluster.apis[0])
    tab.button("Isolate n2").click()
    expect(tab.title).to_contain_text("Split in two")
    flows.judge_a_claim(tab)
    flows.open_a_case(api)
    flows.judge_the_case(tab)
    tab.go("cluster", claim="disk-is-full")
    expect(tab.page.locator(".witness .reading strong")).to_have_text(["100%", "50%"])
    tab.button("Heal").click()
    expect(tab.page.locator(".witness .reading strong")).to_have_text(["100%"] * 2)
