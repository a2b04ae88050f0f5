import pytest


@pytest.mark.parametrize(
    "text", ["2026", "0", "2026-01-31", "2026-01-31T09:30:00", "yesterday", ""]
)
def test_as_of_takes_only_a_whole_time(shared_api, text):
    response = shared_api.request("GET", f"/v1/claims/c?as_of={text}")
    assert (response.status, "`as_of`: a time is RFC 3339" in response.detail) == (422, True)


def test_the_plus_of_a_zone_need_not_be_escaped(shared_api):
    assert shared_api.request("GET", "/v1/claims/c?as_of=2026-01-31T09:30:00+01:00").status == 200


def test_a_small_chunked_write_is_taken(shared_api):
    body = b'{"source":"s","claim":"chunked","vote":true}'
    chunks = b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body)
    headers = {"Transfer-Encoding": "chunked"}
    assert shared_api.post("opinions", chunks, headers=headers).status == 201


def test_conflicts_are_ranked_and_follow_retractions(api):
    def vote(source, claim, belief, disbelief):
        return {"source": source, "claim": claim, "belief": belief, "disbelief": disbelief}

    api.write("opinions", [vote("a", claim, 0.9, 0) for claim in ("calm", "even", "tilted")])
    api.write("opinions", vote("b", "calm", 0.9, 0))
    [even] = api.write("opinions", vote("b", "even", 0, 0.9))
    api.write("opinions", vote("b", "tilted", 0, 0.3))

    def ranked(**query):
        return [item["claim"] for item in api.items("claims", order="conflict", limit=1, **query)]

    assert ranked() == ranked(hurried=True) == ["even", "tilted"]
    assert ranked(prefix="t") == ["tilted"]
    for most, is_partial in ((1, True), (2, False)):
        page = api.get("claims", order="conflict", ranked=most)
        assert (len(page["items"]), page.get("partial", False)) == (most, is_partial)
    api.write("retractions", {"source": "b", "target": even})
    assert ranked() == ["tilted"]


def test_a_wrong_word_is_answered_with_the_right_ones(shared_api):
    definition = {"source": "s", "name": "t", "slots": {"a": {"mode": "fuse"}}}
    assert (
        "one of estimate, fused, latest, many" in shared_api.post("case-types", definition).detail
    )
    assert "opinion, memory, outcome" in shared_api.post("records", {"kind": "rumour"}).detail
    assert "looping" in shared_api.request("GET", "/v1/trust?alarm=loop").detail


@pytest.mark.parametrize(
    ("query", "cause"), [("case=1", "goes with `type`"), ("agent=a&kind=row", "one of entry")]
)
def test_a_filter_that_needs_another_says_so(shared_api, query, cause):
    assert cause in shared_api.request("GET", f"/v1/records?{query}").detail
