from playwright.sync_api import expect

TEXT = "The checkout outage came from a <b>full disk</b>"


def test_a_memory_is_written_found_and_shown_by_its_text(api, open_tab):
    tab = open_tab(api, "claims")
    tab.button("Remember").click()
    tab.dialog.get_by_label("Text").fill(TEXT)
    tab.submit("Remember it")
    expect(tab.column(1, "All claims")).to_have_text([TEXT])
    [claim] = api.items("claims")
    dissent = {"source": "probe", "claim": claim["claim"], "vote": False, "note": "It had room"}
    api.write("opinions", dissent)
    api.write("memories", [{"source": "bot", "text": f"Outage {n}"} for n in range(30)])
    tab.go("search", q="What caused the checkout outage?")
    found = tab.section("Claims, notes").locator("li")
    expect(found).to_have_count(25)
    expect(found.first).to_contain_text("probe says: It had room")
    expect(found.first.locator(".tag")).to_contain_text("disputed")
    tab.link("Show more").click()
    expect(found).to_have_count(31)
    tab.link(TEXT).click()
    expect(tab.title).to_have_text(TEXT)
    expect(tab.section("History")).to_contain_text(f"probe doubts {TEXT}")
    tab.go("review")
    expect(tab.page.locator("article.question h2")).to_have_text(TEXT)


def test_a_suggested_alias_waits_for_a_judge(start_cluster, model_folder, open_tab):
    [api] = start_cluster(1, options=["--model", model_folder]).apis
    api.write("case-types", {"source": "ops", "name": "t", "slots": {"cause": {"mode": "fused"}}})
    row = {"type": "t", "case": "1", "slot": "cause"}
    said = {"a": "the disk is full", "b": "disk filled up", "c": "DNS is broken"}
    api.write("rows", [{**row, "source": by, "value": it} for by, it in said.items()])
    tab = open_tab(api, "cases", "t", "1")
    expect(tab.page.locator(".aliases li")).to_contain_text(["may be the same as"])
    assert api.items("records", kind="alias") == []
    tab.button("Make an alias").click()
    tab.submit("Declare")
    expect(tab.button("Make an alias")).to_have_count(0)
    assert api.get("cases", "t", "1")["slots"]["cause"]["candidates"][0]["sources"] == ["a", "b"]
