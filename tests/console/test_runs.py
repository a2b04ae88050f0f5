from playwright.sync_api import expect

from tests.console.test_text import NAMES


def test_a_runs_loop_is_marked_live_and_its_text_stays_text(shared_api, open_tab):
    name = " ".join(NAMES[:2])
    run = {"source": name, "run": name, "tool": name}
    shared_api.write("entries", [run | {"args": n} for n in range(150)])
    tab = open_tab(shared_api, "runs", viewport={"width": 360, "height": 800})
    tab.column(1).get_by_role("link").first.click()
    expect(tab.title).to_have_text(name)
    expect(tab.page.locator(".steps li")).to_have_count(100)
    failing = run | {"text": name, "args": {name: name}, "result": name, "error": name}
    shared_api.write("entries", [failing] * 3)
    tab.link("Steps 151 to 153").click()
    expect(tab.page.locator(".steps .looped .number")).to_have_text(["151", "152", "153"])
    tab.button("show all").last.click()
    expect(tab.page.locator(".result > bdi").last).to_have_text(name, use_inner_text=True)
    assert not tab.main.locator("img, script, .problem").count() and not tab.overflows()
    tab.link("← Earlier steps").click()
    expect(tab.page.locator(".steps .number").first).to_have_text("48")
