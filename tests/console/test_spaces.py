from playwright.sync_api import expect


def test_a_page_shows_one_space_follows_an_erasure_and_leads_to_the_others(api, open_tab):
    api.post("spaces", {"name": "red"})
    red = api.within("red")
    api.write("opinions", {"source": "ann", "claim": "in-default", "vote": True})
    red.write("opinions", [{"source": it, "claim": f"by-{it}", "vote": True} for it in "ab"])
    red.write("mutes", {"source": "boss", "agent": "a"})
    tab = open_tab(red, "claims")
    expect(tab.main).to_contain_text("by-a")
    expect(tab.main).not_to_contain_text("in-default")

    red.write("erasures", {"source": "boss", "agent": "a"})
    expect(tab.main).not_to_contain_text("by-a")
    expect(tab.main).to_contain_text("by-b")
    tab.go()
    expect(tab.main).to_contain_text("boss erases some records")
    expect(tab.main).to_contain_text("(erased) mutes (erased)")

    tab.page.get_by_label("Space").select_option("default")
    expect(tab.main).to_contain_text("in-default")
