"""OTLP over HTTP, in both encodings."""

import gzip
import json
import subprocess
import sys
from base64 import b64encode
from hashlib import sha256
from random import Random

import pytest
from google.protobuf.json_format import ParseDict
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as otlp

from gerede_node.local import LocalNode
from tests.security.callers import token
from tests.support.nodes import Api, Cluster

JSON, PROTOBUF = "application/json", "application/x-protobuf"
both = pytest.mark.parametrize("media", [JSON, PROTOBUF])
ARGS, RESULT = "gen_ai.tool.call.arguments", "gen_ai.tool.call.result"


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("traces"), 2) as cluster:
        cluster.mesh()
        yield cluster


@pytest.fixture
def api(pair):
    return pair.apis[0]


@pytest.fixture
def name(request):
    """An agent's name, and what its trace's id is made from."""
    return request.node.name


def trace(name):
    return sha256(name.encode()).hexdigest()[:32]


def value(it):
    if isinstance(it, dict):
        return {"kvlistValue": {"values": attributes(it)}}
    if isinstance(it, list):
        return {"arrayValue": {"values": list(map(value, it))}}
    return {"intValue": str(it)} if isinstance(it, int) else {"stringValue": it}


def attributes(given):
    return [{"key": key, "value": value(it)} for key, it in given.items()]


def span(name, number, given=None, **fields):
    usual = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "get"}
    return {
        "traceId": trace(name).upper(),
        "spanId": f"{number:016x}",
        "name": "execute_tool get",
        "startTimeUnixNano": str(1_700_000_000_000_000_000 + 1000 * number),
        "attributes": attributes(usual | ({ARGS: "{}", RESULT: "x"} if given is None else given)),
        "fromTheFuture": {"a": [1]},
        **fields,
    }


def body(media, name, spans):
    if media == PROTOBUF:
        ids = "traceId", "spanId"
        spans = [it | {id: b64encode(bytes.fromhex(it[id])).decode() for id in ids} for it in spans]
    resource = {"attributes": attributes({"service.name": name})}
    request = {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]}
    if media == JSON:
        return json.dumps(request).encode()
    return ParseDict(request, otlp.ExportTraceServiceRequest(), True).SerializeToString()


def post(api, media, sent, encoding=None, **query):
    headers = {"Content-Type": media} | ({"Content-Encoding": encoding} if encoding else {})
    return api.request("POST", "/v1/traces", sent, headers, **query)


def send(api, media, name, spans, **query):
    response = post(api, media, gzip.compress(body(media, name, spans)), "gzip", **query)
    assert (response.status, response.headers["Content-Type"]) == (200, media)
    assert response.body == (b"{}" if media == JSON else b"")


def refusal(response, media):
    assert response.headers["Content-Type"] == media
    message = (
        response.json()["message"] if media == JSON else Status.FromString(response.body).message
    )
    return response.status, message


def steps(api, name):
    return api.items("agents", name, "runs", trace(name), "steps")


def test_spans_count_once_and_in_place_however_and_wherever_they_arrive(pair, name):
    rng = Random(0)
    spans = [span(name, n, {ARGS: str(0 if 20 <= n < 24 else n)}) for n in range(1, 200)]
    sent = spans + rng.sample(spans, 50)
    rng.shuffle(sent)
    for start in range(0, len(sent), 25):
        api = rng.choice(pair.apis)
        send(api, rng.choice([JSON, PROTOBUF]), name, sent[start : start + 25], content=start % 2)
        api.get("agents", name, "runs")
    pair.converge()
    first, second = (api.get("agents", name, "runs", trace(name)) for api in pair.apis)
    assert first == second
    assert (first["steps"], first["standing"]) == (199, [])
    assert [it["steps"] for it in first["loops"]] == [[20, 21, 22, 23]]


@both
def test_content_is_stored_only_on_request(api, media, name):
    event = {"name": "exception", "attributes": attributes({"exception.type": "KeyError"})}
    failed = {"status": {"code": 2, "message": f"pin {name}"}, "events": [event]}
    spans = [span(name, 1, {ARGS: {"pin": [1234, f"pin {name}"]}, RESULT: f"Error: pin {name}"})]
    spans.append(span(name, 2, {}, **failed))
    send(api, media, name, spans)
    assert f"pin {name}".encode() not in api.bytes("export")
    assert [(it["tool"], it["error"]) for it in steps(api, name)] == [
        ("get", "error"),
        ("get", "KeyError"),
    ]
    send(api, media, f"{name}+", [it | {"traceId": trace(f"{name}+")} for it in spans], content=1)
    first, second = steps(api, f"{name}+")
    assert (first["args"], second["result"]) == ({"pin": [1234, f"pin {name}"]}, f"pin {name}")
    digests = [api.get("records", it["id"])["args_digest"] for it in (first, steps(api, name)[0])]
    assert digests[0] != digests[1]


@pytest.mark.parametrize("given", [{}, {ARGS: ""}, {ARGS: "<redacted>"}], ids=str)
def test_absent_arguments_never_compare_equal(api, name, given):
    send(api, JSON, name, [span(name, n, given | {"error.type": "E"}) for n in range(1, 20)])
    assert api.get("agents", name, "runs", trace(name))["alarms"] == []


def test_a_span_names_its_run_and_its_agent_unless_a_token_does(pair, api, name):
    named = {"gen_ai.agent.name": f"{name} inner", "gen_ai.conversation.id": "talk"}
    others = [span(name, 3, {"gen_ai.operation.name": "chat"}), span(name, 4, kind=2)]
    spans = [span(name, 1), span(name, 2, named), *others]
    send(api, PROTOBUF, name, spans)
    send(Api(api.node, token(pair, f"{name} token", "agent")), PROTOBUF, name, spans)
    found = {(it["agent"], it["run"], it["steps"]) for it in api.items("runs")}
    assert {it for it in found if it[0].startswith(name)} == {
        (name, trace(name), 1),
        (f"{name} inner", "talk", 1),
        (f"{name} token", trace(name), 1),
        (f"{name} token", "talk", 1),
    }


@both
def test_bad_spans_are_a_partial_success(api, media, name):
    bad = [
        span(name, 0),
        span(name, 2, startTimeUnixNano=str(2**63)),
        span(name, 3, {"gen_ai.tool.name": "a\nb"}),
    ]
    response = post(api, media, body(media, name, [*bad, span(name, 4)]))
    reply = otlp.ExportTraceServiceResponse()
    ParseDict(response.json(), reply) if media == JSON else reply.ParseFromString(response.body)
    assert (response.status, reply.partial_success.rejected_spans) == (200, 3)
    assert all(it in reply.partial_success.error_message for it in ("span id", "start", "its tool"))
    assert len(steps(api, name)) == 1


@both
def test_refusals_are_in_the_requests_encoding_and_store_nothing(pair, api, media, name):
    good = body(media, name, [span(name, 1)])
    assert post(api, media, b"").status == 200
    crowd = b'{"resourceSpans":[%b{}]}' % (b"{}," * 200_000) if media == JSON else b"\n\0" * 200_000
    for sent, encoding, status, cause in (
        (good + b"\xff", None, 400, "not OTLP"),
        (good, "gzip", 400, "not compressed"),
        (gzip.compress(good)[:-3], "gzip", 400, "not one whole"),
        (gzip.compress(bytes(17 << 20), 1), "gzip", 413, "16 MiB once expanded"),
        (crowd, None, 413, "100,000 spans"),
        (good, "br", 415, "or with gzip"),
    ):
        found, message = refusal(post(api, media, sent, encoding), media)
        assert found == status and cause in message
    reader = Api(api.node, token(pair, "reader", "reader"))
    assert refusal(post(reader, media, good), media) == (403, "this takes the role agent")
    assert post(api, "text/plain", good).status == 415
    assert api.items("agents", name, "runs") == []


def test_a_huge_span_in_protobuf_is_left_out_alone(api, name):
    spans = [span(name, 1, {RESULT: "x" * (5 << 20)}), span(name, 2, {RESULT: "x" * (3 << 20)})]
    reply = otlp.ExportTraceServiceResponse.FromString(
        post(api, PROTOBUF, body(PROTOBUF, name, spans)).body
    )
    assert reply.partial_success.error_message == "a span holds at most 4 MiB"
    assert len(steps(api, name)) == 1


def test_a_node_without_a_secret_keeps_a_key_of_its_own(tmp_path, name):
    node = LocalNode("alone", tmp_path / "data", Cluster(tmp_path, 0).free_address())
    for numbers in ((1, 2), (3, 4)):
        node.start()
        try:
            send(Api(node), JSON, name, [span(name, n) for n in numbers])
            alarms = Api(node).get("trust", name)["alarms"]
        finally:
            node.stop()
    assert alarms == ["looping"]
    assert (node.data / "digest.key").stat().st_mode & 0o077 == 0


def test_a_node_starts_without_protobuf():
    check = "import sys, gerede_node.daemon; sys.exit('google.protobuf' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
