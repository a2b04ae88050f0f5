"""From one space, every route is tried with every role against two others.

What a space answers must not depend on whether the others exist, or on what they hold.
"""

import json
import re
import time

import pytest

from gerede.records.roles import Role
from gerede_node.api import relay
from gerede_node.api.routes import ROUTES
from gerede_node.local import until
from tests.files.story import teach, tell
from tests.security.callers import Guarded, metrics, pending
from tests.security.test_routes import QUERIES, ROLES, WRITES

NAMES = {"claim": "db", "agent": "ann", "fact": "built", "type": "quiz", "case": "q1", "run": "r1"}
NAMES |= {"name": "blue", "node": "n2"}
GUARDED = [it for it in ROUTES if it.role is not Role.ANYONE]
# These tell of the node at this moment, or never end.
LIVE = {"/metrics", "/v1/status", "/v1/backup", "/v1/events"}
SECRET, UNKNOWN_ID = "only-for-the-others", "0" * 26


def target(route, id, **query):
    path = re.sub(r"\{(\w+)\}", lambda match: NAMES.get(match[1], id), route.path)
    words = [QUERIES.get(route.path, "?")[1:].replace("walk", "db")]
    words += [f"{name}={it}" for name, it in query.items() if name in route.query.__struct_fields__]
    return f"{path}?{'&'.join(filter(None, words))}".removesuffix("?")


def send(api, route, target, headers):
    body = {"POST": WRITES.get(route.path.removeprefix("/v1/"), [0, {}])[1], "PUT": {}}
    body = json.dumps(body[route.method]) if route.method in body else None
    with pending(api, route.method, target, body, headers) as connection:
        response = connection.getresponse()
        is_endless = route.path == "/v1/events" and response.status == 200
        return response.status, response.read1() if is_endless else response.read()


def ways(route):
    return [{}, {relay.HEADER: "n2"}] if relay.takes(route) else [{}]


def reads(callers, id, **query):
    """With the id taken out, as an error may repeat it."""
    found = {}
    for route in GUARDED:
        asked = target(route, id, **query)
        is_new = not query or asked != target(route, id, timeout=0)
        for way in ways(route) if route.method == "GET" and route.path not in LIVE else ():
            for role, api in callers.items() if is_new else ():
                status, body = send(api, route, asked, way)
                found[route.path, role, bool(way)] = status, body.replace(id.encode(), b"")
    return found


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with Guarded(tmp_path_factory.mktemp("spaces"), 2) as cluster:
        cluster.mesh()
        root = cluster.apis[0]
        assert root.post("spaces", {"name": "red"}).status == 201
        red = {role: cluster.caller(f"red-{role}", role, space="red") for role in ROLES}
        until(lambda: len(cluster.apis[1].items("spaces")) == 2, "n2 to hear of red")
        red["admin"].write("opinions", {"claim": "db", "vote": False}, copies=2, timeout=60)
        cluster.alone = reads(red, UNKNOWN_ID), reads(red, UNKNOWN_ID, after=UNKNOWN_ID, timeout=0)
        assert root.post("spaces", {"name": "blue"}).status == 201
        until(lambda: len(cluster.apis[1].items("spaces")) == 3, "n2 to hear of blue")
        cluster.red, cluster.others = red, {}
        for name in ("blue", "default"):
            tell(api := cluster.caller("owner", "admin", space=name))
            teach(api)
            [id] = api.write("memories", {"text": f"db {SECRET}"}, copies=2, timeout=60)
            cluster.others[name] = api, id
        yield cluster


def test_a_space_answers_as_it_did_when_it_was_alone(world):
    for api, id in world.others.values():
        # So that the same targets have replies in the others' caches, on both nodes.
        assert SECRET.encode() in reads({"owner": api}, id)["/v1/recall", "owner", False][1]
        assert (reads(world.red, id), reads(world.red, id, after=id, timeout=0)) == world.alone


def test_a_cursor_of_another_space_shows_nothing_of_it(world):
    for api, _ in world.others.values():
        with pending(api, "GET", "/v1/events?cursor=start") as connection:
            lines = connection.getresponse()
            event = next(it for it in lines if it.startswith(b"id:"))[3:].strip().decode()
        assert world.red["admin"].request("GET", "/v1/events", cursor=event).status == 410
        cursors = {api.get(it, limit=1)["next"] for it in ("records", "claims", "trust")}
        for cursor in cursors:
            for _, body in reads(world.red, UNKNOWN_ID, cursor=cursor, timeout=0).values():
                assert not re.search(rb"lesson|judge\"|bob|" + SECRET.encode(), body)


def test_another_space_is_refused_exactly_as_one_that_does_not_exist(world):
    before = [api.get("status")["digest"] for api, _ in world.others.values()]
    for route in GUARDED:
        for api in world.red.values():
            for way in ways(route):
                asked = target(route, world.others["blue"][1])
                [(status, _)] = {
                    send(api, route, f"/spaces/{it}{asked}", way)
                    for it in ("blue", "default", "ghost")
                }
                assert status == 403, route.path
    assert [api.get("status")["digest"] for api, _ in world.others.values()] == before


def test_what_tells_of_the_node_leaves_the_other_spaces_out(world):
    admin = world.red["admin"]
    for route in GUARDED:
        for way in ways(route) if route.path in LIVE else ():
            status, body = send(admin, route, target(route, "", cursor="start"), way)
            assert status == 200, route.path
            assert not re.search(rb'blue|"default"|lesson|' + SECRET.encode(), body), route.path
    assert [it["name"] for it in admin.items("spaces")] == ["red"]
    monitor = world.caller("prometheus", "monitor")
    assert {f'gerede_records{{space="{it}"}}' for it in ("red", "blue")} <= metrics(monitor).keys()


def test_the_admin_of_a_space_is_not_the_clusters(world):
    assert world.apis[0].post("spaces", {"name": "green"}).status == 201
    admin = world.caller("lead", "admin", space="green")
    before = [api.get("answers", "digest") for api, _ in world.others.values()]
    for route in GUARDED:
        if route.method != "GET":
            status, _ = send(admin, route, target(route, ""), {})
            assert (status == 403) == route.is_of_cluster, route.path
    assert {it.path for it in GUARDED if it.is_of_cluster} == {
        *("/v1/spaces", "/v1/spaces/{name}", "/v1/faults", "/v1/peers/{node}")
    }
    for _, id in world.others.values():
        for kind in ("retractions", "erasures"):
            assert admin.post(kind, {"target": id}).status == 409
    admin.write("erasures", {"agent": "ann"})
    admin.write("revocations", [{"agent": "root"}, {"agent": "owner"}])
    assert world.apis[0].within("green").get("whoami")["name"] == "root"
    assert [api.get("answers", "digest") for api, _ in world.others.values()] == before

    assert world.apis[0].request("DELETE", "/v1/spaces/green").status == 200
    assert world.apis[0].post("spaces", {"name": "green"}).status == 201
    assert "deleted" in admin.request("GET", "/v1/claims").detail
    time.sleep(0.002)
    assert world.caller("lead", "admin", space="green").items("records") == []


def test_the_admin_of_the_default_space_cannot_lock_the_clusters_out(world):
    owner, _ = world.others["default"]
    owner.write("revocations", {"agent": "root"})
    assert world.apis[0].get("whoami")["name"] == "root"
    assert b"blue" not in owner.bytes("backup")
