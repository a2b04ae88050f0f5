"""The OpenAPI document as one page of HTML, which needs no script and loads nothing."""

import json
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from hashlib import sha256
from html import escape

from gerede.records.values import ID_PATTERN, ID_RULE, NAME_PATTERN, NAME_RULE
from gerede_node.api.schemas import Schema

_STYLE = """
:root { color-scheme: light dark; --line: #8884; --accent: light-dark(#1659b5, #8ab8ff) }
body { font: 15px/1.5 system-ui, sans-serif; margin: 0; display: flex; gap: 2rem }
nav { position: sticky; top: 0; height: 100vh; overflow: auto; flex: none; padding: 0 1rem;
      font-size: 13px; border-right: 1px solid var(--line) }
nav a { display: block }
main { max-width: 56rem; min-width: 0; padding: 0 1rem 4rem; overflow-wrap: anywhere }
a { color: var(--accent); text-decoration: none }
code, h3 { font-family: ui-monospace, monospace; font-size: 0.95em }
section { border-top: 1px solid var(--line); margin-top: 1.5rem }
table { border-collapse: collapse; width: 100%; table-layout: fixed; font-size: 14px }
th, td { text-align: left; vertical-align: top; padding: 0.2rem 1rem 0.2rem 0 }
th { border-bottom: 1px solid var(--line) }
th:nth-child(1) { width: 20% }
th:nth-child(2):not(:last-child) { width: 32% }
@media (max-width: 60rem) { nav { display: none } }
"""
_STYLE_HASH = b64encode(sha256(_STYLE.encode()).digest()).decode()
POLICY = (
    f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}';"
    " base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_PATTERNS = {NAME_PATTERN: "name", ID_PATTERN: "id"}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "maxItems": "items ≤"}


def page(document: Schema) -> str:
    info, components = document["info"], document["components"]
    groups: dict[str, dict[str, Schema]] = {}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            groups.setdefault(operation["tags"][0], {})[f"{method.upper()} {path}"] = operation
    links, parts = [], []
    for tag, operations in groups.items():
        links.append(f"<h4>{tag}</h4>")
        parts.append(f"<h2>{tag}</h2>")
        for title, operation in sorted(operations.items()):
            links.append(_link(operation["operationId"], title))
            content = _operation(operation, components["schemas"])
            parts.append(_section(operation["operationId"], title, content))
    links += ["<h4>Reference</h4>", _link("errors", "Errors"), _link("types", "Types")]
    errors = (
        (name.removeprefix("Error"), _prose(error["description"]))
        for name, error in components["responses"].items()
    )
    types = (_section(name, name, _struct(it)) for name, it in components["schemas"].items())
    return f"""<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width"><title>Gerede API</title><style>{_STYLE}</style>
<nav>{"".join(links)}</nav><main><h1>Gerede API {escape(info["version"])}</h1>
{"".join(f"<p>{_prose(it)}</p>" for it in info["description"].splitlines() if it)}
<p>Replies carry <code>Gerede-Peers</code>. {_prose(components["headers"]["Peers"]["description"])}
<p>Here {NAME_RULE}; {ID_RULE}. For programs, this page is <a href="openapi.json">openapi.json</a>.
{"".join(parts)}
<h2 id="errors">Errors</h2><p>Each is a {_link("Problem", "Problem")}, sent as
<code>application/problem+json</code>.{_table(("Status", "Meaning"), errors)}
<h2 id="types">Types</h2>{"".join(types)}</main></html>"""


def _operation(operation: Schema, structs: Schema) -> Iterator[str]:
    yield f"<p>{_prose(operation['summary'])} {_prose(operation['description'])}</p>"
    if body := operation.get("requestBody"):
        yield f"<p><b>Body:</b> {_content(body)}</p>"
        # A body of one type is shown in place.
        names = set(re.findall(r"/schemas/(\w+)", json.dumps(body)))
        yield _fields(structs[names.pop()]) if len(names) == 1 else ""
    responses = operation["responses"]
    status = min(responses)
    yield f"<p><b>{status}:</b> {_content(responses[status])}. "
    yield f"202: {_prose(responses['202']['description'])} " if "202" in responses else ""
    yield f"Errors: {_link('errors', ', '.join(it for it in responses if it >= '400'))}.</p>"
    rows = [
        _field(it["name"], it["schema"], it.get("required", False), it.get("description", ""))
        for it in operation["parameters"]
    ]
    yield _table(("Parameter", "Type", ""), rows) if rows else ""


def _struct(schema: Schema) -> Iterator[str]:
    yield f"<p>{_prose(schema.get('description', ''))}</p>"
    yield _fields(schema)


def _fields(schema: Schema) -> str:
    rows = (
        _field(name, it, name in schema["required"], it.get("description", ""))
        for name, it in schema["properties"].items()
    )
    return _table(("Field", "Type", ""), rows)


def _field(name: str, schema: Schema, required: bool, description: str) -> tuple[str, ...]:
    default = f"Default: {json.dumps(schema['default'])}" if "default" in schema else ""
    notes = filter(None, ("Required" if required else "", description, default))
    return f"<code>{escape(name)}</code>", _type(schema), _prose(". ".join(notes))


def _content(message: Schema) -> str:
    [(media_type, content)] = message["content"].items()
    return _type(content["schema"]) if content else f"<code>{escape(media_type)}</code>"


def _type(schema: Schema) -> str:
    match schema:
        case {"$ref": reference}:
            name = reference.rpartition("/")[2]
            return _link(name, name)
        case {"anyOf": options}:
            return " | ".join(map(_type, options))
        case {"enum": values}:
            return " | ".join(f"<code>{escape(json.dumps(value))}</code>" for value in values)
        case {"items": dict(items)}:
            text = f"[{_type(items)}]"
        case {"additionalProperties": values}:
            text = f"{{name: {_type(values)}}}"
        case {"pattern": pattern} if pattern in _PATTERNS:
            text = _PATTERNS[pattern]
        case _:
            text = schema.get("format") or schema.get("type", "any JSON")
    bounds = (f"{sign} {schema[key]:,}" for key, sign in _BOUNDS.items() if key in schema)
    return ", ".join((text, *map(escape, bounds)))


def _section(anchor: str, title: str, parts: Iterable[str]) -> str:
    return f'<section id="{escape(anchor)}"><h3>{escape(title)}</h3>{"".join(parts)}</section>'


def _table(heads: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    body = "".join("<tr>" + "".join(f"<td>{cell}" for cell in row) for row in rows)
    return f"<table><tr>{''.join(f'<th>{head}' for head in heads)}{body}</table>"


def _link(anchor: str, text: str) -> str:
    return f'<a href="#{escape(anchor)}">{escape(text)}</a>'


def _prose(text: str) -> str:
    return re.sub("`([^`]*)`", r"<code>\1</code>", escape(text))
