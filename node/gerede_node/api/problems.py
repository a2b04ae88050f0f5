"""Errors as RFC 9457 problems."""

from http import HTTPStatus

from msgspec import Struct

from gerede.errors import MethodNotAllowed, Overloaded, RequestError, TooManyOpen, Unauthenticated
from gerede.records.blocks import encode
from gerede_node.api.calls import Reply

MEDIA_TYPE = "application/problem+json"


class Problem(Struct):
    """`detail` names the cause and, in a write, the record and the field."""

    type: str
    title: str
    status: int
    detail: str


def problem(error: RequestError) -> Reply:
    detail, headers = str(error), {}
    match error:
        case Overloaded() | TooManyOpen():
            headers["Retry-After"] = "1"
        case Unauthenticated():
            headers["WWW-Authenticate"] = "Bearer"
        case MethodNotAllowed():
            detail, headers["Allow"] = f"this path takes only {error}", str(error)
    body = Problem("about:blank", HTTPStatus(error.status).phrase, error.status, detail)
    return Reply(encode(body), error.status, MEDIA_TYPE, headers=headers)
