"""Every route, with every role and every kind of bad token.

The table here is written from docs/security.md, not from the code. A new route needs a line in it.
"""

import json
import re

import jwt
import pytest

from gerede_node.api.routes import ROUTES
from gerede_node.keys import new_secret
from tests.security.callers import pending, token
from tests.support.nodes import Api

ROLES = ["monitor", "reader", "agent", "judge", "admin"]
CASE = {"type": "walk", "case": "x"}
CASE_TYPE = {"name": "walk", "slots": {"cause": {"mode": "fused"}}}

# By path: the least role, and a body that it may send.
WRITES = {
    "opinions": ("agent", {"claim": "walk", "vote": True}),
    "memories": ("agent", {"text": "walking"}),
    "receipts": ("agent", {"deliveries": ["0" * 26]}),
    "rows": ("agent", CASE | {"slot": "cause", "value": "disk"}),
    "entries": ("agent", {"text": "walking"}),
    "listeners": ("agent", {"group": "walk", "listening": False}),
    "announcements": ("agent", {"fact": "walk", "group": "walk"}),
    "absorptions": ("agent", {"fact": "walk"}),
    "retractions": ("agent", []),
    "records": ("agent", {"kind": "opinion", "claim": "walk", "vote": True}),
    "outcomes": ("judge", {"agent": "walked", "score": 1}),
    "resolutions": ("judge", {"claim": "walked", "truth": True}),
    "profiles": ("judge", {"agent": "walked", "directives": 3}),
    "closings": ("judge", CASE | {"case": "y"}),
    "aliases": ("judge", CASE | {"slot": "cause", "value": "disk", "same_as": "drive"}),
    "case-types": ("admin", CASE_TYPE),
    "mutes": ("admin", {"agent": "walked"}),
    "revocations": ("admin", {"agent": "walked"}),
    "erasures": ("admin", {"claim": "trodden"}),
    "policies": ("admin", {"tau": 0.5}),
}
READS = """
    claims  claims/{claim}  trust  trust/{agent}  trust/{agent}/derivations  trust/{agent}/coherence
    case-types  case-types/{type}  cases/{type}  cases/{type}/{case}  cases/{type}/{case}/rows
    cases/{type}/{case}/history
    facts  facts/{fact}  agents/{agent}/knows/{fact}  agents/{agent}/lineage
    case-types/{type}/evaluation  claims/{claim}/scores  cases/{type}/{case}/scores
    case-types/{type}/sources  sources  evaluation  fits  review
    recall  agents/{agent}/inbox  cases/{type}/{case}/suggestions
    runs  agents/{agent}/runs  agents/{agent}/runs/{run}  agents/{agent}/runs/{run}/steps
    policy  records  records/{id}  search  answers/digest  events  export  spaces
"""
# The console's files are the same for everyone, so one stands for all of them.
FILES = [it.path for it in ROUTES if re.fullmatch(r"/console/[\w/-]+\.(js|css|svg)", it.path)]
PUBLIC = f"/healthz /readyz /openapi.json /docs / {FILES[0]}"
LEAST_ROLE = {
    **{f"POST /v1/{path}": role for path, (role, _) in WRITES.items()},
    **{f"GET /v1/{path}": "reader" for path in READS.split()},
    **{f"GET {path}": None for path in PUBLIC.split()},
    "POST /v1/learn": "judge",
    "POST /mcp": "reader",
    "POST /v1/traces": "agent",
    **{f"GET {path}": "monitor" for path in ("/metrics", "/v1/status", "/v1/whoami")},
    "GET /v1/erasures/preview": "admin",
    "POST /v1/spaces": "admin",
    "DELETE /v1/spaces/{name}": "admin",
    "GET /v1/backup": "admin",
    "PUT /v1/faults": "admin",
    "DELETE /v1/peers/{node}": "admin",
}
# What these answer to a caller who is let in, given the names below. The rest succeed.
REFUSED_LATER = {"DELETE /v1/peers/{node}": 404, "POST /v1/learn": 200, "POST /mcp": 406}
REFUSED_LATER |= {"POST /v1/traces": 200, "POST /v1/spaces": 422, "DELETE /v1/spaces/{name}": 404}
QUERIES = {
    "/v1/search": "?q=walk",
    "/v1/recall": "?q=walk",
    "/v1/erasures/preview": "?claim=walk",
    "/v1/cases/{type}/{case}/scores": "?slot=cause",
}
NOT_RELAYED = {"GET /v1/events", "GET /v1/export", "GET /v1/backup", "GET /metrics"}
NOT_RELAYED.add("DELETE /v1/spaces/{name}")


@pytest.fixture(scope="module")
def names(guarded):
    guarded.apis[0].write("entries", {"agent": "walk", "run": "walk", "tool": "walk"}, copies=2)
    (id,) = guarded.apis[0].write("case-types", CASE_TYPE, copies=2, timeout=60)
    return {"id": id}


@pytest.fixture(scope="module")
def bad_tokens(guarded):
    revoked = token(guarded, "dismissed", "admin")
    guarded.apis[0].write("revocations", {"agent": "dismissed"}, copies=2, timeout=60)
    claims = guarded.token.split(".")[1]
    header, _, signature = token(guarded, "root", "reader").split(".")
    unsigned = jwt.decode(guarded.token, options={"verify_signature": False})
    return {
        "none": None,
        "expired": token(guarded, "root", "admin", expires_s=-1),
        "revoked": revoked,
        "another secret": token(guarded, "root", "admin", secret=new_secret()),
        "another cluster name": token(guarded, "root", "admin", cluster_name="other"),
        "promoted": f"{header}.{claims}.{signature}",
        "unsigned": jwt.encode(unsigned, None, "none"),
        "the secret itself": guarded.secret_file.read_text().strip(),
        "not ASCII": "\xe9.\xe9.\xe9",
    }


def status(api, route, names, method=None, headers=None):
    own_method, path = route.split()
    target = re.sub(r"\{(\w+)\}", lambda match: names.get(match[1], "walk"), path)
    target += QUERIES.get(path, "")
    body = {"POST": WRITES.get(path.removeprefix("/v1/"), [0, {}])[1], "PUT": {}}.get(own_method)
    body = None if body is None else json.dumps(body)
    with pending(api, method or own_method, target, body, headers) as connection:
        return connection.getresponse().status


def test_every_route_has_a_rule():
    routes = {f"{route.method} {route.path}" for route in ROUTES}
    assert routes - {f"GET {file}" for file in FILES[1:]} == set(LEAST_ROLE)


@pytest.mark.parametrize("route", LEAST_ROLE)
def test_a_route_admits_its_role_and_those_above(guarded, names, bad_tokens, route):
    least = LEAST_ROLE[route]
    success = REFUSED_LATER.get(route, 201 if route.startswith("POST") else 200)
    # An admin goes first, so that the others meet a cached reply where there can be one.
    tokens = {role: token(guarded, f"walking-{role}", role) for role in reversed(ROLES)}
    expected = dict.fromkeys(tokens | bad_tokens, success)
    if least:
        expected |= dict.fromkeys(ROLES[: ROLES.index(least)], 403) | dict.fromkeys(bad_tokens, 401)
    ways = [{}]
    if route.startswith("GET"):
        ways.append({"method": "HEAD"})
    if least and not route.startswith("POST") and route not in NOT_RELAYED:
        ways.append({"headers": {"Gerede-Node": "n2"}})
    for way in ways:
        found = {
            who: status(Api(guarded.nodes[0], it), route, names, **way)
            for who, it in (tokens | bad_tokens).items()
        }
        assert found == expected, way
