"""A page from another origin, in a real browser, against a loopback node that takes no tokens."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

from tests.security.callers import metrics
from tests.support.needs import require
from tests.support.nodes import path

# The browser resolves these names to loopback, as a rebinding DNS server would, and no others.
RESOLVER = "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
VOTE = {"source": "page", "claim": "planted", "vote": True}
# Each gives what the page could read of the reply.
ATTEMPTS = """async ([node, vote]) => {
    const body = JSON.stringify(vote), headers = {"Content-Type": "application/json"};
    const read = (path, options) => fetch(node + path, options).then(it => it.text(), () => "");
    const stream = new EventSource(node + "/v1/events?cursor=start");
    return {
        stream: await new Promise(done => {
            stream.addEventListener("record", event => done(event.data));
            stream.onerror = () => done("");
        }).finally(() => stream.close()),
        read: await read("/v1/claims/private"),
        export: await read("/v1/export"),
        blind: await read("/v1/claims/private", {mode: "no-cors"}),
        write: await read("/v1/opinions", {method: "POST", body, headers}),
        plain: await read("/v1/opinions", {method: "POST", body, mode: "no-cors"}),
        blob: await read("/v1/opinions", {
            method: "POST", body: new Blob([body], {type: "application/json"}), mode: "no-cors",
        }),
        faults: await read("/v1/faults", {method: "PUT", body: '{"drop": 1}', headers}),
    };
}"""


@pytest.fixture(scope="module")
def page():
    chromium = require("chromium")
    with sync_playwright() as playwright:
        options = [RESOLVER, "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=chromium, args=options).new_page()


@pytest.fixture(scope="module")
def other_port(tmp_path_factory):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path_factory.mktemp("site"))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture(scope="module")
def victim(shared_api):
    shared_api.write("opinions", {"source": "owner", "claim": "private", "vote": True})
    return shared_api


def state(api):
    status = api.get("status")
    return status["digest"], status["faults"]


def served(api, route, status):
    labels = f'method="GET",route="{route}",status="{status}"'
    return metrics(api).get(f"gerede_request_seconds_count{{{labels}}}", 0)


def test_the_attempts_work_from_the_nodes_own_origin(page, victim):
    page.goto(f"{victim.node.url}/healthz")
    found = page.evaluate(ATTEMPTS, [victim.node.url, VOTE])
    assert all("private" in found[way] for way in ("stream", "read", "export", "blind"))
    assert "ids" in found["write"]
    assert victim.get("status")["faults"]["drop"] == 1
    victim.faults()


@pytest.mark.parametrize("site", ["other.test", "127.0.0.1"])
def test_another_origin_can_neither_read_nor_write(page, victim, other_port, site):
    before, refused = state(victim), served(victim, "/v1/export", 403)
    page.goto(f"http://{site}:{other_port}/")
    assert set(page.evaluate(ATTEMPTS, [victim.node.url, VOTE]).values()) == {""}
    # The node did the refusing, not only the browser.
    assert served(victim, "/v1/export", 403) == refused + 1

    # A plain-text form can be made to spell JSON.
    field = """<input name='{"source":"page","claim":"planted","vote":true,"note":"' value='"}'>"""
    form = f'<form method=post enctype=text/plain action="{victim.node.url}/v1/opinions">'
    page.set_content(f"{form}{field}<button>Go</button></form>")
    with page.expect_navigation() as navigation:
        page.click("button")
    assert navigation.value.status == 403
    assert state(victim) == before


def test_another_origin_cannot_set_the_node_to_work(page, victim, other_port):
    page.goto(f"http://other.test:{other_port}/")
    load = "src => new Promise(done => Object.assign(new Image(), {onerror: done, src}))"
    page.evaluate(load, f"{victim.node.url}/v1/backup")
    assert served(victim, "/v1/backup", 403) == 1


def test_a_name_rebound_to_the_node_gets_nothing(page, victim):
    before, origin = state(victim), f"http://rebound.test:{victim.node.api.port}"
    assert page.goto(f"{origin}/healthz").ok
    found = page.evaluate(ATTEMPTS, [origin, VOTE])
    assert found.pop("stream") == ""
    assert all("--allow-host" in text for text in found.values())
    assert state(victim) == before


def test_a_node_answers_to_the_names_that_it_is_given(start_cluster):
    api = start_cluster(1, options=["--allow-host", "Memory.test"]).apis[0]
    hosts = {"memory.test:80": 200, "localhost": 200, "[::1]:1": 200, "localhost.other.test": 403}
    for host, status in hosts.items():
        assert api.request("GET", path("status"), headers={"Host": host}).status == status
