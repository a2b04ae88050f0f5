"""The routes by which the API describes itself."""

from functools import cache

from gerede.records.blocks import encode
from gerede_node.api import openapi, reference
from gerede_node.api.calls import Call, Plain, Reply, Route
from gerede_node.tokens import Role


@cache
def _replies() -> tuple[Reply, Reply]:
    # The table of routes holds this module's own.
    from gerede_node.api.routes import ROUTES

    document = openapi.document(ROUTES)
    headers = {"Content-Security-Policy": reference.POLICY, "X-Content-Type-Options": "nosniff"}
    page = reference.page(document).encode()
    return Reply(encode(document)), Reply(page, 200, "text/html; charset=utf-8", headers=headers)


async def _document(call: Call[Plain]) -> Reply:
    return _replies()[0]


async def _page(call: Call[Plain]) -> Reply:
    return _replies()[1]


ROUTES = [
    Route("GET", "/openapi.json", Role.ANYONE, _document, "The API, described for programs."),
    Route("GET", "/docs", Role.ANYONE, _page, "The API, described for people."),
]
