"""The routes by which the API describes itself."""

from functools import cache

from gerede.records.blocks import encode
from gerede.records.roles import Role
from gerede.space import Reply, Route
from gerede.work import done
from gerede_node.api import openapi, reference
from gerede_node.api.schemas import Schema


def routes(described: list[Route]) -> list[Route]:
    @cache
    def document() -> Schema:
        return openapi.document(described)

    @cache
    def for_programs() -> Reply:
        return Reply(encode(document()))

    @cache
    def for_people() -> Reply:
        headers = {"Content-Security-Policy": reference.POLICY, "X-Content-Type-Options": "nosniff"}
        return Reply(reference.page(document()).encode(), 200, "text/html; charset=utf-8", headers)

    return [
        Route(
            "GET", "/openapi.json", Role.ANYONE, lambda *_: done(for_programs()), "For programs."
        ),
        Route("GET", "/docs", Role.ANYONE, lambda *_: done(for_people()), "For people."),
    ]
