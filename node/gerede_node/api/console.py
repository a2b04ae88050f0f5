"""The web console's files. They hold no data, so anyone may fetch them."""

from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files
from importlib.resources.abc import Traversable

from gerede.records.roles import Role
from gerede.space import Reply, Route
from gerede.work import done

_PAGE = "index.html"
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


def _route(path: str, name: str, body: bytes, caching: str) -> Route:
    media_type = _MEDIA_TYPES[name.rpartition(".")[2]]
    headers = {
        "Cache-Control": caching,
        "Content-Security-Policy": _POLICY,
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
    }
    reply = Reply(body, content_type=f"{media_type}; charset=utf-8", headers=headers)
    return Route(
        "GET", path, Role.ANYONE, lambda *_: done(reply), "The web console.", reply=media_type
    )


def _contents(folder: Traversable, prefix: str = "") -> Iterator[tuple[str, bytes]]:
    for file in folder.iterdir():
        if file.is_dir():
            yield from _contents(file, f"{prefix}{file.name}/")
        elif file.name.rpartition(".")[2] in _MEDIA_TYPES:
            yield prefix + file.name, file.read_bytes()


def _routes() -> Iterator[Route]:
    contents = dict(sorted(_contents(files("gerede_node") / "console" / "static")))
    # Under a hash of them all, a browser may keep the files for good, and never mixes versions.
    folder = f"console/{sha256(b''.join(contents.values())).hexdigest()[:12]}/"
    page = contents.pop(_PAGE).replace(b'"./', f'"{folder}'.encode())
    yield _route("/", _PAGE, page, "no-cache")
    for name, body in contents.items():
        yield _route(f"/{folder}{name}", name, body, "max-age=31536000, immutable")


ROUTES = list(_routes())
