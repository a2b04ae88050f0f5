"""The OpenAPI document, made from the route table."""

import re
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any, get_args

from gerede.records.kinds import Delivery
from gerede.records.roles import Role
from gerede.records.values import Id, Name
from gerede.replies import Accepted, Problem
from gerede.space import NATIVE, PROBLEM_TYPE, Route, parameters
from gerede_node.api import relay
from gerede_node.api.schemas import Form, Schema, Schemas

_INTRODUCTION = """\
Gerede keeps who said what, learns how far to trust each source, and tracks who knows what.

A write takes one record or an array, which is stored whole or not at all. Nodes that hold the \
same records give the same answers. Names in a path are percent-encoded, `/` included. \
A node that asks for tokens takes them as `Authorization: Bearer …`; `gerede token` makes one. \
Every path is also under `/spaces/{name}`; otherwise it is for the token's space, or `default`."""

_ERRORS = {
    400: "The body is not JSON or, for traces, not OTLP.",
    401: "The token is missing, bad, expired or revoked.",
    403: "The caller's role, `Host` or `Origin` does not allow this.",
    404: "There is no such case type, record, peer or space.",
    408: "The body took too long to arrive.",
    409: "The case is closed, the target is not held here, the peer runs, or the space exists.",
    410: "The cursor is from another node, or from before a restore.",
    413: "The request, the array or a record is over its limit.",
    415: "The body is not plain `application/json` or, for traces, in one of OTLP's forms.",
    422: "A name, parameter or field is invalid. Nothing was stored.",
    429: "The caller holds too much open, or has used up its rate. See `Retry-After`.",
    502: "The node named in `Gerede-Node` does not answer.",
    503: "The node is overloaded, or the answer needs longer than `timeout`. See `Retry-After`.",
    504: "The record named in `after` did not arrive within `timeout`.",
    507: "The disk is full. Nothing was stored.",
}

_PEERS = {"Gerede-Peers": {"$ref": "#/components/headers/Peers"}}
_TEXT = {"type": "string"}
_HEADERS = {
    "Peers": {
        "description": "How many of its peers the node reaches, of how many it has, as in `1/2`.",
        "required": True,
        "schema": {"type": "string", "pattern": r"^\d+/\d+$"},
    },
    "RetryAfter": {"description": "Seconds to wait before a retry.", "schema": {"type": "integer"}},
}


def document(routes: Iterable[Route]) -> Schema:
    schemas = Schemas()
    paths: dict[str, Schema] = {}
    for route in routes:
        is_page = route.role is Role.ANYONE and isinstance(route.reply, str | None)
        if not is_page:
            paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schemas)
    problem = {PROBLEM_TYPE: {"schema": schemas.of(Problem, Form.STORED)}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Gerede", "version": version("gerede"), "description": _INTRODUCTION},
        "paths": paths,
        "components": {
            "schemas": dict(sorted(schemas.components.items())),
            "responses": {f"Error{status}": _error(status, problem) for status in _ERRORS},
            "headers": _HEADERS,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route, schemas: Schemas) -> Schema:
    is_open = route.role is Role.ANYONE
    accepted = _parameters(route, schemas)
    errors = sorted(_statuses(route, {it["name"] for it in accepted}))
    operation: Schema = {
        "operationId": _operation_id(route),
        "summary": route.summary,
        "description": f"Role: {route.role.name.lower()}.",
        "tags": [_tag(route)],
        "security": [] if is_open else [{"token": []}, {}],
        "parameters": accepted,
        "responses": _successes(route, schemas)
        | {str(status): _refusal(route, status, schemas) for status in errors},
    }
    if route.body is not None:
        form = Form.MIXED if Delivery in get_args(route.body) else Form.NEW
        operation["requestBody"] = {
            "required": True,
            "content": _content(route.body, form, schemas),
        }
    return operation


def _refusal(route: Route, status: int, schemas: Schemas) -> Schema:
    if route.dialect is NATIVE:
        return {"$ref": f"#/components/responses/Error{status}"}
    return _error(status, _content(route.dialect.refusal, Form.STORED, schemas))


def _operation_id(route: Route) -> str:
    """Such as `getCasesByTypeByCaseRows`."""
    words = re.findall("[a-z]+", route.path.removeprefix("/v1").replace("{", "by "))
    return route.method.lower() + "".join(map(str.title, words))


def _tag(route: Route) -> str:
    if route.method == "POST":
        return "Writes"
    if isinstance(route.reply, str) and route.path.startswith("/v1/"):
        return "Streams"
    return "Reads" if "as_of" in route.query.__struct_fields__ else "Node"


def _parameters(route: Route, schemas: Schemas) -> list[Schema]:
    found = [
        {"name": name, "in": "path", "required": True}
        | {"schema": schemas.of(Id if name == "id" else Name, Form.NEW)}
        for name in parameters(route)
    ]
    found += schemas.parameters(route.query)
    if route.reply == "text/event-stream":
        found.append(_header("Last-Event-ID", "Resume after this event"))
    if relay.takes(route):
        found.append(_header(relay.HEADER, "Have this peer answer; its name is percent-encoded"))
    return found


def _header(name: str, description: str) -> Schema:
    return {"name": name, "in": "header", "description": description, "schema": _TEXT}


def _successes(route: Route, schemas: Schemas) -> Schema:
    meanings = {"200": "The answer."}
    if route.reply is Accepted:
        meanings = {
            "201": "The records are on this node's disk, and on as many as `copies` asks.",
            "202": "The records are stored and will spread; `copies` or an erasure takes longer.",
        }
    elif route.method == "POST" and route.is_of_cluster:
        meanings = {"201": "It is on this node's disk."}
    content = _content(route.reply, Form.STORED, schemas)
    return {
        status: {"description": meaning, "headers": _PEERS, "content": content}
        for status, meaning in meanings.items()
    }


def _content(type: Any, form: Form, schemas: Schemas) -> Schema:
    if isinstance(type, str):
        return {type: {}}
    return {"application/json": {"schema": schemas.of(type, form)}}


def _statuses(route: Route, names: set[str]) -> set[int]:
    """The errors that a route with these parameters can give."""
    causes = [
        (True, {422, 503}),
        (route.role is not Role.ANYONE, {401, 403, 404, 429}),
        (route.body is not None, {400, 408, 413, 415}),
        (route.method in ("POST", "DELETE"), {409, 507}),
        (relay.HEADER in names, {404, 502}),
        ("after" in names, {504}),
        ("Last-Event-ID" in names or {"wait", "cursor"} <= names, {410}),
    ]
    return {status for applies, statuses in causes if applies for status in statuses}


def _error(status: int, content: Schema) -> Schema:
    retry = {"Retry-After": {"$ref": "#/components/headers/RetryAfter"}}
    headers = _PEERS | (retry if status in (429, 503) else {})
    return {"description": _ERRORS[status], "headers": headers, "content": content}
