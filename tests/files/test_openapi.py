import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import schemathesis
from playwright.sync_api import sync_playwright

from gerede_node.api.routes import ROUTES
from tests.files.story import teach, tell
from tests.support.needs import needs

HERE = Path(__file__).parent


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def document(shared_api):
    return shared_api.request("GET", "/openapi.json").json()


def test_the_document_is_valid_and_has_every_route(document):
    schemathesis.openapi.from_dict(document).validate()
    operations = {
        (method.upper(), path): operation["operationId"]
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    }
    assert {(it.method, it.path) for it in ROUTES if it.path.startswith("/v1/")} <= {*operations}
    assert len({*operations.values()}) == len(operations)


def test_a_request_has_no_stamps_and_a_reply_no_prompt(document):
    schemas = document["components"]["schemas"]
    new, stored = (schemas[it]["properties"].keys() for it in ("NewProfile", "Profile"))
    assert (new - stored, stored - new) == ({"prompt"}, {"id", "sent", "clauses"})
    assert schemas["NewProfile"]["required"] == ["agent"]
    assert schemas["MixedProfile"]["required"] == ["kind", "agent"]


def test_answers_with_something_in_them_match_the_document(start_cluster, model_folder):
    cluster = start_cluster(2, options=["--model", model_folder])
    cluster.mesh()
    api = cluster.apis[0]
    names = {"id": tell(api), "claim": "db", "agent": "ann", "fact": "built"}
    names |= {"type": "quiz", "case": "q1", "run": "r1"}
    teach(api)
    queries = {"/v1/search": {"q": "db"}, "/v1/claims/{claim}": {"explain": True}}
    queries["/v1/cases/{type}/{case}/scores"] = {"slot": "answer"}
    queries["/v1/erasures/preview"] = {"agent": "eve"}
    queries["/v1/recall"] = {"q": "db quiz built seen"}
    schema = schemathesis.openapi.from_url(f"{api.node.url}/openapi.json")
    for route in ROUTES:
        if route.method == "GET" and not isinstance(route.reply, str | None):
            own = {name: names[name] for name in re.findall(r"{(\w+)}", route.path)}
            case = schema[route.path]["GET"].Case(
                path_parameters=own, query=queries.get(route.path)
            )
            response = case.call_and_validate()
            assert response.status_code == 200, route.path
            assert response.json().get("items") != [], route.path


def test_schemathesis_finds_no_failure_and_no_mismatch(api, tmp_path):
    tell(api)
    report = run(
        *(Path(sys.executable).with_name("schemathesis"), "--config-file"),
        *(HERE / "schemathesis.toml", "run", f"{api.node.url}/openapi.json"),
        *("--phases", "fuzzing", "--max-examples", "15"),
        cwd=tmp_path,
    )
    assert int(re.search(r"(\d+) generated", report)[1]) > 400


@needs("node", "npm")
def test_a_generated_typescript_client_writes_and_reads(shared_api, tmp_path):
    url = shared_api.node.url
    shutil.copy(HERE / "client.ts", tmp_path)
    (tmp_path / "package.json").write_text('{"type": "module"}')
    (tmp_path / "api.json").write_bytes(shared_api.request("GET", "/openapi.json").body)
    packages = ("openapi-typescript@7", "openapi-fetch@0.14", "typescript@5")
    run("npm", "install", "--no-audit", "--ignore-scripts", *packages, cwd=tmp_path)
    run("npx", "openapi-typescript", "api.json", "--output", "gerede.ts", cwd=tmp_path)
    run("npx", "tsc", "--strict", "--module", "nodenext", "client.ts", cwd=tmp_path)
    script = f"import('./client.js').then(it => it.voteAndRead('{url}')).then(console.log)"
    assert float(run("node", "--eval", script, cwd=tmp_path)) == pytest.approx(0.9)


@needs("chromium")
def test_the_page_shows_every_operation_and_loads_nothing(shared_api, document):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        response = page.goto(f"{shared_api.node.url}/docs")
        assert response.headers["content-security-policy"].startswith("default-src 'none';")
        assert requests == [page.url]
        assert page.evaluate("getComputedStyle(document.body).display") == "flex"
        titles = page.locator("h3").all_inner_texts()
        for path, methods in document["paths"].items():
            assert {f"{method.upper()} {path}" for method in methods} <= {*titles}
        targets = page.evaluate("[...document.links].map(it => it.hash.slice(1)).filter(Boolean)")
        assert {*targets} <= {
            *page.evaluate("[...document.querySelectorAll('[id]')].map(it => it.id)")
        }
