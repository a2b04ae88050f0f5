"""A tool call, reduced to what an entry keeps of it: digests to compare, and excerpts to read.

Whoever first holds the whole call does this, be it a node or a client. Nodes then compare only
the digests, so they agree whatever their versions make of the content.
"""

import re
from contextlib import suppress
from hashlib import blake2b
from typing import Any

import msgspec
from msgspec import UNSET, Raw

from gerede.records.kinds import Entry
from gerede.records.noise import without_noise
from gerede.records.values import canonical

EXCERPT_BYTES = 2048
# Starts the digest of arguments that hold only reasoning, as a `think` tool's do.
MUSING = "~"

_REASONING = {"reasoning", "thought", "thoughts", "thinking", "rationale", "explanation"}
_CALL_IDS = {"tool_call_id", "toolCallId", "tool_use_id", "idempotency_key", "nonce"}
_ASIDES = _REASONING | _CALL_IDS | {"call_id"}
_MODELS_ID = re.compile("call_|toolu_")
_FAILURE = re.compile(
    r"\W{0,4}(?:[\w.]{0,80}(?:error|exception)(?::|$)|error \w|failed(?::| to |$)|fatal:"
    r"|traceback \(most|http[ /\d.]{0,5} [45]\d\d\b|tool_use_error)",
    re.IGNORECASE | re.ASCII,
)
_decode = msgspec.json.Decoder().decode
_spell = msgspec.json.Encoder(enc_hook=str, order="sorted").encode


def summarise(
    args: Any, result: Any, error: str | None, key: bytes = b"", content: bool = True
) -> dict[str, Any]:
    """An entry's fields for a call. What is not known of it is `UNSET`.

    Without the `key`, a digest cannot be used to test a guess at the content.
    """
    fields = _digests(args, result, error, key)
    if content:
        given = {"args": args, "result": result}
        fields |= {name: _shown(value) for name, value in given.items() if value is not UNSET}
    return fields


def condense(entry: Entry) -> None:
    """Gives an entry the digests that it lacks, and cuts what is long in it to an excerpt."""
    args = _decode(entry.args) if entry.args else UNSET
    result = _decode(entry.result) if entry.result else UNSET
    found = _digests(args, result, entry.error, b"")
    entry.args_digest = entry.args_digest or found.get("args_digest")
    entry.result_digest = entry.result_digest or found.get("result_digest")
    entry.error = found.get("error")
    if len(entry.args) > EXCERPT_BYTES:
        entry.args = _shown(args)
    if len(entry.result) > EXCERPT_BYTES:
        entry.result = _shown(result)


def _digests(args: Any, result: Any, error: str | None, key: bytes) -> dict[str, Any]:
    """The digests of a call, and its `error`, which is also told from the look of the result."""
    fields: dict[str, Any] = {}
    if args is not UNSET:
        fields["args_digest"] = _digest_args(_unquoted(args), key)
    result = _unquoted(result)
    if error := error or ("error" if _has_failed(result) else None):
        fields["error"] = _excerpt(_bytes(error))
    if result is not UNSET or error:
        said = _bytes(error or "") + b"\n" + (b"" if result is UNSET else _bytes(result))
        fields["result_digest"] = _digest(without_noise(said, bool(error)), key)
    return fields


def _excerpt(text: bytes) -> str:
    """A long text's start and its end, where a traceback has its cause."""
    if len(text) > EXCERPT_BYTES:
        gap = f" … ({len(text):,} bytes in all) … ".encode()
        text = text[: EXCERPT_BYTES * 5 // 8] + gap + text[-EXCERPT_BYTES // 4 :]
    return text.decode(errors="ignore")


def _digest_args(args: Any, key: bytes) -> str:
    if isinstance(args, dict) and not _ASIDES.isdisjoint(args):
        if args.keys() <= _REASONING:
            return MUSING + _digest(_bytes(args), key)
        # A `call_id` may as well name a telephone call.
        own = () if _MODELS_ID.match(str(args.get("call_id"))) else ("call_id",)
        args = {it: args[it] for it in args if it not in _ASIDES or it in own} or args
    return _digest(_bytes(args), key)


def _has_failed(result: Any) -> bool:
    if not isinstance(result, dict):
        return isinstance(result, str) and bool(_FAILURE.match(result))
    status = result.get("status", result.get("status_code"))
    return (
        any(map(result.get, ("error", "is_error", "isError", "exit_code", "returncode")))
        or result.get("ok", result.get("success")) is False
        or status in ("error", "failed")
        or (type(status) is int and 400 <= status < 600)
    )


def _unquoted(value: Any) -> Any:
    """JSON often comes as text, in which neither spaces nor the order of keys mean anything."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return _decode(value)
    return value


def _shown(value: Any) -> Raw:
    text = _bytes(value)
    if len(text) <= EXCERPT_BYTES and not isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return canonical(Raw(text), "")
    return Raw(_spell(_excerpt(text)))


def _bytes(value: Any) -> bytes:
    if not isinstance(value, str):
        with suppress(TypeError, ValueError, RecursionError):
            return _spell(value)
    return str(value).encode(errors="backslashreplace")


def _digest(text: bytes, key: bytes) -> str:
    return blake2b(text, digest_size=8, key=key).hexdigest()
