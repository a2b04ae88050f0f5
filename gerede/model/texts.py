"""Reading a step that was journalled as text: the call in it, and what it works on.

Every node must read a text alike, so nothing here consults Unicode's tables.
"""

import re
from typing import NamedTuple

from gerede.records.noise import without_noise

# A bound on the work per entry. Of a longer text, three such parts are read.
EXCERPT_CHARS = 1024

# A longer call carries content, such as a patch.
_SHORT_CALL_BYTES = 256

# A line that only closes a block: brackets, a fence, a rule or a tag.
_MARKUP = re.compile(rb"[^0-9A-Za-z\x80-\xff]*|</[^>]*>")
# `name(…)`, an object, or `name key=value`, perhaps after a label such as "Action:".
_CALL = re.compile(rb"""\s*(?:\w+: ?)?(?:[\w.-]+ ?(?:\{ ?["']|\w+=)|[\w.-]+\(|\[?\{ ?["'])""")
# The `id` beside a call's name, which is the call's own and no argument.
_OWN_ID = re.compile(
    rb"""["']id["']: ?["'][\w-]{1,128}["'](?=, ?["'](?:name|tool|type|function)["'])"""
)
_REMARK = re.compile(rb"(?<=[)}]) *(?:#|//|\[)[^(){}]{0,200}$")
_THING = re.compile(
    rb"""\b(?:
        \w{1,64}+(?:[./\\@]\w{1,64}+)++         # a path, a file or an address
      | (?=[a-z-]{0,64}+[_0-9])(?=[\d-]{0,64}+[a-z_])[\w-]{3,64}+  # snake_case, or an id
      | (?:page|offset|row|line|item|batch|chunk|part|order|ticket|issue)s?[ =:]{1,2}\d+
      | \d{1,19}+(?:[ ]?%|[ ]of[ ]\d|[ ](?:left|remaining))
    ) | \#\d+ | `[^`\n]{1,128}`""",
    re.VERBOSE,
)
# What a long call is made on: the value of an argument such as `path` or `user_id`.
_TARGET = re.compile(
    rb"""(?:path|file|name|id|url|key|to|page|offset|cursor|query|sql)
    [\\"']{0,3} [:=] [ \\"']{0,4} ([^\\"',)}]{1,256})""",
    re.VERBOSE,
)
# A capital within a word or a sentence.
_PROPER = re.compile(rb"[a-z] ?([A-Z][A-Za-z]+)")
_ROUND = re.compile(rb"(?:turn|step|round|iteration) #?\d+")


class Reading(NamedTuple):
    # The last line, in a text of several or if it is a call. None if it is too long to compare.
    ending: bytes | None
    ends_in_call: bool
    # What it works on: its call, or else the files, ids and names in it.
    things: frozenset[bytes]


def excerpt(text: str, chars: int = EXCERPT_CHARS) -> str:
    if len(text) <= 3 * chars:
        return text
    last = len(text) - chars
    return " ".join(text[start : start + chars] for start in (0, last // 2, last))


def gist(text: str) -> bytes:
    """What two texts share if one says the other again, word for word."""
    return _ROUND.sub(b"", without_noise(_OWN_ID.sub(b"", text.encode())))


def read(text: str) -> Reading:
    lines = [line for line in text.encode().splitlines() if not _MARKUP.fullmatch(line.strip())]
    last = lines[-1].strip() if lines else b""
    is_call = bool(_CALL.match(last))
    # Of a line longer than an excerpt, the part that differs may not have been read.
    is_whole = len(last) < EXCERPT_CHARS
    if is_call:
        call = without_noise(_REMARK.sub(b"", _OWN_ID.sub(b"", last)))
        last = b"".join(call.split())
        # A patch that is sent again with a line changed is the same work, unless on another file.
        things = set(_TARGET.findall(call) if len(last) >= _SHORT_CALL_BYTES else ()) or {last}
    elif is_whole and len(lines) > 1 and _CALL.match(lines[-2]):
        # A call, and then its result.
        things = {gist(b"".join(lines[-2:]).decode())}
    else:
        things = {*_THING.findall(gist(text)), *_PROPER.findall(text.encode())}
    is_ending = is_whole and (is_call or len(lines) > 1)
    return Reading(last if is_ending else None, is_call, frozenset(things))
