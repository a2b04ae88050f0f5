"""What a record's fields may hold: names, bounded numbers and canonical JSON values."""

import re
import unicodedata
from collections import deque
from datetime import datetime
from functools import lru_cache
from hashlib import blake2b
from math import isinf
from typing import Annotated

import msgspec
from msgspec import Meta, Raw

MAX_NAME_BYTES = 512
MAX_DEPTH = 32
MAX_EVIDENCE = 2e6
_MAX_INTEGER = 1 << 63
_SHORT_BYTES, _LONG_BYTES = 64, 4096

# The final lookahead is there because Python's `$` also matches before a trailing newline.
NAME_PATTERN = r"^(?!\.\.?$)[^\x00-\x1f\x7f-\x9f]+$(?!\n)"
NAME_RULE = f"a name is 1 to {MAX_NAME_BYTES} bytes without control characters, and not . or .."
ID_PATTERN = r"^[0-7][0-9A-HJKMNP-TV-Z]{25}$"
ID_RULE = "an id is a ULID of 26 characters"

Name = Annotated[str, Meta(pattern=NAME_PATTERN, max_length=MAX_NAME_BYTES)]
Id = Annotated[str, Meta(pattern=ID_PATTERN, max_length=26)]
Digest = Annotated[str, Meta(min_length=1, max_length=128)]
Time = Annotated[datetime, Meta(tz=True)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Evidence = Annotated[float, Meta(ge=0, le=MAX_EVIDENCE)]
Grains = Annotated[int, Meta(ge=0, le=2_000_000_000_000_000)]
Rate = Annotated[float, Meta(ge=0, le=100)]

# Marks a field that the accepting node fills in, and that a request may not.
STAMPED = Meta(extra_json_schema={"readOnly": True})

# The default of a JSON value for which null means something.
ABSENT = Raw(b"")
NULL = Raw(b"null")
TRUE = Raw(b"true")
FALSE = Raw(b"false")

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"')
_LEAF = re.compile(_STRING.pattern + rb'|[^][{},:"]+')
_is_plain_string = re.compile(rb'"[ !#-\[\]-~]*+"').fullmatch
_LONG_INTEGER = re.compile(rb"(?<![.\d])-?\d{19,}")
_AS_SQUARE = bytes.maketrans(b"{}", b"[]")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_is_name = re.compile(NAME_PATTERN).match
VEIL = "erased-"
VEILED = VEIL + "[0-9a-f]{24}"
is_veiled = re.compile(VEILED).fullmatch
is_memory_name = re.compile(r"mem-[0-9a-f]{20}").fullmatch


def normal_name(text: str) -> str:
    """`text` in NFC. Raises ValueError unless it is a name.

    Only the accepting node normalises, because Unicode tables differ between Python versions.
    """
    name = unicodedata.normalize("NFC", text)
    if not _is_name(name) or len(name.encode()) > MAX_NAME_BYTES:
        raise ValueError(NAME_RULE)
    return name


def memory_name(text: str) -> str:
    """The claim that a text makes, however it is spaced. As with a name, one node works it out."""
    spaced = " ".join(unicodedata.normalize("NFC", text).split())
    return f"mem-{blake2b(spaced.encode(), digest_size=10).hexdigest()}"


@lru_cache(4096)
def veil(name: str) -> str:
    """What stands for a name once it is erased. It confirms a guess, and tells nothing else."""
    return name if is_veiled(name) else VEIL + blake2b(name.encode(), digest_size=12).hexdigest()


def canonical(value: Raw, field: str) -> Raw:
    """The one spelling of a JSON value: sorted keys, no spaces, and 1 for 1.0."""
    try:
        if len(text := bytes(value)) <= _SHORT_BYTES:
            return _respell_short(text)
        if _is_plain_string(text):
            return Raw(text)
        return _respell(text) if len(text) < _LONG_BYTES else _respell_long(text)
    except ValueError as error:
        raise ValueError(f"`{field}`: {error}") from None


def _respell_long(text: bytes) -> Raw:
    """A stored value is checked at every read, which takes a nested one 100 ms for each MiB."""
    if blake2b(text).digest() in _canonical_hashes:
        return Raw(text)
    value = _respell(text)
    _canonical_hashes.append(blake2b(value).digest())
    return value


def _respell(text: bytes) -> Raw:
    # Every step runs in C: a walk over the value in Python would hold a node up for seconds.
    spelling = msgspec.json.encode(_decode_value(text), order="sorted")
    bare = _STRING.sub(b"", spelling)
    long = _LONG_INTEGER.findall(bare.translate(None, b"[]{}"))
    if any(not -_MAX_INTEGER <= int(it) < _MAX_INTEGER for it in long):
        raise ValueError("an integer must fit in 64 bits; send it as a string")
    brackets = bare.translate(_AS_SQUARE, _NOT_BRACKETS)
    for _ in range(min(MAX_DEPTH, len(brackets) // 2)):
        brackets = brackets.replace(b"[]", b"")
    if brackets:
        raise ValueError(f"nested more than {MAX_DEPTH} deep")
    return NULL if spelling == b"null" else Raw(spelling)


def _number(text: str) -> float:
    number = float(text)
    if isinf(number):
        raise ValueError("a number is out of range")
    return int(number) if number.is_integer() and abs(number) < _MAX_INTEGER else number


_canonical_hashes: deque[bytes] = deque(maxlen=1024)
_decode_value = msgspec.json.Decoder(float_hook=_number).decode
# Most values are a few words that come again and again.
_respell_short = lru_cache(4096)(_respell)


def spelling(value: Raw) -> str:
    """A canonical value as text, which compares and sorts as its bytes do."""
    return str(value, "utf-8")


def leaves(value: Raw) -> list[str]:
    """The keys and scalars in a canonical value, as text."""
    flat = msgspec.json.decode(b"[%b]" % b",".join(_LEAF.findall(value)))
    return [str(it) for it in flat if it is not None]
