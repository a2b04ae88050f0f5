"""The web console's files. They hold no data, so anyone may fetch them."""

from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files
from importlib.resources.abc import Traversable

from aiohttp import hdrs

from gerede_node.api.calls import Call, Plain, Reply, Route
from gerede_node.tokens import Role

_MEDIA_TYPES = {
    "css": "text/css",
    "html": "text/html",
    "js": "text/javascript",
    "svg": "image/svg+xml",
}
# With no Trusted Types policy allowed, the browser refuses to turn any string into markup.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
    " base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
    " require-trusted-types-for 'script'; trusted-types 'none'"
)


def _route(path: str, body: bytes, media_type: str) -> Route:
    tag = f'"{sha256(body).hexdigest()[:16]}"'
    headers = {
        "Cache-Control": "no-cache",
        "Content-Security-Policy": _POLICY,
        "ETag": tag,
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
    }

    async def handler(call: Call[Plain]) -> Reply:
        unchanged = call.request.headers.get(hdrs.IF_NONE_MATCH) == tag
        content, status = (b"", 304) if unchanged else (body, 200)
        return Reply(content, status, f"{media_type}; charset=utf-8", headers=headers)

    return Route("GET", path, Role.ANYONE, handler, "The web console.", reply=media_type)


def _routes(folder: Traversable, prefix: str) -> Iterator[Route]:
    for file in sorted(folder.iterdir(), key=lambda file: file.name):
        if file.is_dir():
            yield from _routes(file, f"{prefix}/{file.name}")
        elif media_type := _MEDIA_TYPES.get(file.name.rpartition(".")[2]):
            path = "/" if file.name == "index.html" else f"{prefix}/{file.name}"
            yield _route(path, file.read_bytes(), media_type)


ROUTES = list(_routes(files("gerede_node") / "console" / "static", "/console"))
