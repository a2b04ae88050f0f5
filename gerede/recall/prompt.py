"""Passages as lines for a prompt, within a budget of characters."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from gerede.replies import Passage

# Rather than cut texts shorter than this, the last passage is left out.
_SHORTEST = 200
_NAMED = 3


def fit(found: Sequence[tuple[Passage, int]], max_chars: int) -> tuple[list[Passage], str]:
    """Each passage comes with where in its text it matched. Long texts give way first."""
    for count in range(len(found), 0, -1):
        low, high = (_SHORTEST if count > 1 else 1), max_chars
        if len((whole := _cut(found[:count], high))[1]) <= max_chars:
            return whole
        if len(_cut(found[:count], low)[1]) <= max_chars:
            while low < high:
                middle = (low + high + 1) // 2
                fits = len(_cut(found[:count], middle)[1]) <= max_chars
                low, high = (middle, high) if fits else (low, middle - 1)
            return _cut(found[:count], low)
    return [], ""


def _cut(found: Sequence[tuple[Passage, int]], most: int) -> tuple[list[Passage], str]:
    passages = [_shortened(passage, start, most) for passage, start in found]
    return passages, "\n".join(map(_lines, passages))


def _shortened(passage: Passage, start: int, most: int) -> Passage:
    aside = min(most, 2 * _SHORTEST)
    short = replace(
        passage,
        text=_excerpt(passage.text, start, most),
        about=passage.about and _excerpt(passage.about, 0, aside // 2),
        dissent=[
            replace(it, text=it.text and _excerpt(it.text, 0, aside)) for it in passage.dissent
        ],
    )
    short.truncated |= (short.text, short.dissent) != (passage.text, passage.dissent)
    return short


def _excerpt(text: str, start: int, most: int) -> str:
    if len(text) <= most:
        return text
    start = min(start, len(text) - most)
    return "…" * (start > 0) + text[start : start + most] + "…" * (start + most < len(text))


def _lines(passage: Passage) -> str:
    """Users' text is quoted as JSON, so that none of it can pass for a label or a line."""
    others = len(passage.sources) - _NAMED
    by = ", ".join(map(_name, passage.sources[:_NAMED])) + " and others" * (others > 0)
    label = f"{passage.standing} {passage.probability:.2f}; {by or 'nobody'}; {passage.at:%Y-%m-%d}"
    on = f" (a note on {_quoted(passage.about)})" if passage.about else ""
    lines = [f"- [{label}] {_quoted(passage.text)}{on}"]
    for it in passage.dissent:
        lines.append(
            f"  against: {_name(it.source)}" + (f", {_quoted(it.text)}" if it.text else "")
        )
    return "\n".join(lines)


def _name(source: str) -> str:
    return source if source.replace("-", "_").isidentifier() else _quoted(source)


def _quoted(text: str) -> str:
    return msgspec.json.encode(text).decode().translate(_LINE_BREAKS)


# Those that JSON leaves as they are.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
