"""What changes from one try to the next though nothing has happened: clocks, counters and ids.

An id is noise only where its label or prefix says so, or in a failure. Any other may name what was
made or fetched, and that is progress.

The patterns run on bytes, so no Unicode table has a say, and each takes linear time.
"""

import re

# What may stand between a label and its value, also in JSON that is quoted in JSON.
_IS = rb"""[ \\"':=#]{1,6}"""
_NUMBER = rb"\d{1,19}(?:\.\d{1,20})?"
_EPOCH = rb"1\d{9}(?:\d{3}){0,3}(?:\.\d{1,9})?\b"
_TOKEN = rb"[\w=-]{1,128}"

# Labels, and what is noise after any of them.
_LABELLED = {
    b"req trace span correlation call tool_use invocation": (
        rb"(?:uest)?[-_ ]?id%b%b" % (_IS, _TOKEN)
    ),
    b"req trace": rb"(?:uest)?%b(?=[a-f-]{0,36}\d)[0-9a-f-]{6,36}\b" % _IS,
    b"req_ req- call_ toolu_": rb"(?=[a-z_-]{0,64}\d)[\w-]{6,128}",
    b"nonce": _IS + _TOKEN,
    b"time ts at now date created _ms": rb"(?:stamp)?%b%b" % (_IS, _EPOCH),
    b"attempt retry retries": rb"(?:s|_count)?%b\d{1,9}" % _IS,
    b"try": rb"(?<![a-z]try)%b\d{1,9}" % _IS,
    b"took elapsed duration latency time": rb"(?:_?(?:ms|s|seconds))?%b%b" % (_IS, _NUMBER),
    b"in after": rb" \d{1,9}(?:\.\d{1,20} ?m?s| ?ms)",
    b"0x": rb"(?<= at 0x)[0-9a-f]{6,16}",
}
# A pattern that starts with a fixed word is found a hundred times as fast as a choice of words.
_NOISE = [
    (label, re.compile(label + value).sub)
    for labels, value in _LABELLED.items()
    for label in labels.split()
]
_MAY_HAVE_CLOCK = re.compile(rb":\d\d")
_CLOCK = re.compile(
    rb"""\d(?: \d{3}-\d\d-\d\d[t ]\d\d:\d\d(?::\d\d(?:[.,]\d{1,9})?)?
             | \d?:\d\d(?: :\d\d(?:[.,]\d{1,9})? | [ ]?(?:[ap]m|utc|gmt)\b ) )""",
    re.VERBOSE,
)
_SECONDS_SINCE_1970 = re.compile(rb"1(?<![\d.]1)\d{9}\.\d{1,9}")
_IN_FAILURE = re.compile(rb"\b(?:[0-9a-f][0-9a-f-]{7,}+|%b ?(?:m?s|seconds?)\b)" % _NUMBER)
# Of a longer text, only this much at either end is looked through.
_END_BYTES = 256 << 10


def without_noise(text: bytes, failed: bool = False) -> bytes:
    """The text in lower case, without what tells one try of a call from the next."""
    if len(text) > 2 * _END_BYTES:
        start, end = (without_noise(it, failed) for it in (text[:_END_BYTES], text[-_END_BYTES:]))
        return start + text[_END_BYTES:-_END_BYTES].lower() + end
    text = _SECONDS_SINCE_1970.sub(b"", text.lower())
    if _MAY_HAVE_CLOCK.search(text):
        text = _CLOCK.sub(b"", text)
    for label, remove in _NOISE:
        if text.find(label) >= 0:
            text = remove(b"", text)
    return _IN_FAILURE.sub(b"", text) if failed else text
