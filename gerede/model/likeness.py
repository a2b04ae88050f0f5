"""One value, many spellings: two values match if they have the same key.

A text is cut into words, numbers and signs. Words lose their letter case and Latin accents, and
what only separates them is dropped. Everything else stays as written: a missed match can be mended
by an alias, and a false one cannot.

Keys are the same under any Python. Characters are classed by fixed ranges, and mapped only if
Unicode 3.2 had them, as their decompositions and case foldings may no longer change.
"""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cache, lru_cache
from math import isfinite
from unicodedata import ucd_3_2_0

import msgspec

# Latin, Greek, Cyrillic and Armenian; more Latin and Greek; ohm, kelvin and ångström; kana.
_MAPPED = (0x41, 0x590), (0x1E00, 0x2000), (0x2126, 0x212C), (0x3040, 0x3100)
_TYPOGRAPHY = {
    " ": "\t\n\v\f\r\x85\xa0\u2002\u2003\u2007\u2009\u200a\u2028\u2029\u202f\u3000",
    "": "\xad\u200b\u2060\ufeff",
    "-": "\u2010\u2011\u2012\u2013\u2014\u2212",
    "'": "\u2018\u2019\u201a\u2039\u203a",
    '"': "“”„«»「」",
    ".": "。",
    "...": "…",
    "μ": "\xb5",
}
# Unicode does not take a stroke or a missing dot for an accent.
_STROKED = str.maketrans("øłđħ\u0131", "oldhi")

# Whatever is not a known digit or sign counts as a letter, in any script.
_LETTER = r"[^\x00-@\[-`{-\xbf\xd7\xf7\u2000-\u22ff]"
_ALNUM = r"[^\x00-/:-@\[-`{-\xbf\xd7\xf7\u2000-\u22ff]"

# Only pairs go: a lone mark may be an apostrophe, a prime, feet or inches.
_QUOTED = r"""(?<![^ (])
    (?: (?: " | `[ ]?` | '' ) ((?: [^"'`] | '(?!') )++) (?: " | '' )
      | ['`] ((?: [^'`] | (?<=[A-Za-z])'(?=[A-Za-z]) )++) ['`] )
    (?![^ .,;:!?)])"""
# Not the signs in `5!`, `$?` or `git add .`.
_CLOSING = rf"""(?: (?<={_LETTER}) (?: [ ]?[,;:!?] | \. )
    | (?<=[0-9]) [.,;:?]
    | (?<=[)\]"'%+\#-]) [.,;:!?] ) [.,;:!?]*+ \Z"""

# Between single letters, or before a digit, a hyphen may be a minus.
_HYPHEN = rf"""(?<={_LETTER}{{2}}) (?: -(?={_LETTER}) | [ ]-[ ](?={_LETTER}{{2}}) )
    | (?<={_ALNUM}) -(?={_LETTER}{{2}})"""
# Only the comma in a date such as "May 25, 1977" goes: "no, restart" is not "no restart".
_COMMA = r"(?: (?<=[A-Za-z][ ][0-9]) | (?<=[A-Za-z][ ][0-9]{2}) ) [ ]?,[ ](?=[0-9]{4})"
# N/A and TCP/IP are not paths.
_INITIALS = r"(?<![^ ]) [A-Z]{1,3}/[A-Z]{1,3} (?![^ ])"
_DIGITS = r"(?: (?<![^ ])- )? [0-9]++ (?: [.,:][0-9]++ )*"
# Options, paths, addresses and names in programs, where every character counts.
_CODE = rf"""(?<![^ ]) (?: -[^ 0-9] | \.[^ ]
    | [^ ]*? (?: [/\\_=] | :: | [$%][A-Za-z] | {_ALNUM}{{2}}\.{_LETTER} | \.{_LETTER}{{2}} )
) [^ ]*"""
# After a number, a word of one or two letters is taken for a unit, unless it is one of these.
_CASELESS = "am|AM|pm|PM|(?ai:ad|bc|ce|st|nd|rd|th|at|by|in|is|of|on|or|to|cm|ft|hz|kg|km|lb|oz)"
# In longer symbols, case tells milli from mega, pico from peta, and calories from kilocalories.
_LONG_UNIT = "(?ai: [mp] (?:ah|bar|bit|bq|ev|gy|hz|mol|ohm|pa|sv|va|wb|wh) s? | cal )"
_UNIT = rf"""(?: (?<=[0-9]) | (?<=[0-9][ -]) ) (?! (?:{_CASELESS}) (?!{_LETTER}) )
    (?: {_LETTER}{{1,2}} | {_LONG_UNIT} )"""
# These need no number: mW and its like in Latin and Cyrillic, and bits and bytes.
_LONE_UNIT = r"""[mp\u043c] [A-Z\u0410-\u042fΩ] [a-z\u0430-\u044f]?
    | (?ai: [kmgt]i?b(?:ps)? | bps )"""
# Tokens and short links mix cases and digits. Names such as McCoy and YouTube do not.
_OPAQUE = r"(?=[A-Za-z]++[0-9]) (?=[A-Za-z0-9]*?[a-z][0-9]*+[A-Z]) [A-Za-z0-9]++"
_TOKEN = rf"""{_HYPHEN} | {_COMMA}
    | (?P<initials> {_INITIALS} )
    | (?P<literal> {_CODE} | {_DIGITS} | (?: {_UNIT} | {_LONE_UNIT} ) (?!{_LETTER}) | {_OPAQUE} )
    | (?P<word> {_LETTER}{_ALNUM}*+ | [^ ] )"""

_ACCENTS = r"(?<=[a-z]) [\u0300-\u036f]++"
_WHOLE = "-? (?: 0 | [1-9][0-9]*+ )"
_DECIMAL = rf"{_WHOLE} (?: \.[0-9]++ )? (?: [eE][-+]?[0-9]++ )?"
# The numbers that programs print in more than one way.
_NUMBER = rf"""({_WHOLE}) (?: \.0 )?
    | -? (?: 0\.[0-9]++ | [1-9] (?: \.[0-9]++ )? [eE][-+]?[0-9]{{1,3}} )"""


def key(value: str, *, exact: bool = False, unordered: bool = False) -> str:
    """The key of a canonical JSON value. It is for comparing, and never for showing.

    With `unordered`, a list is a set: neither order nor repeats count.
    """
    if unordered and value[0] == "[":
        items = msgspec.json.decode(value, type=list[msgspec.Raw])
        keys = {key(str(item, "utf-8"), exact=exact) for item in items}
        return "[" + ",".join(sorted(keys)) + "]"
    if exact:
        return value
    return (_short_key if len(value) <= 128 else _key)(value)


def number(value: str) -> float | None:
    """The finite number that a canonical value is, or spells."""
    text = _bare(msgspec.json.decode(value)) if value[0] == '"' else value
    if _pattern(_DECIMAL).fullmatch(text) and isfinite(found := float(text)):
        # Adding zero turns -0.0 into 0.0.
        return found + 0.0
    return None


class Members:
    """A slot's `values`. They stay apart however alike they are."""

    def __init__(self, values: Iterable[str], *, exact: bool = False, unordered: bool = False):
        self._unordered = unordered
        self._exact = exact
        self._values = frozenset(values)
        self._by_key: dict[str, str | None] = {}
        for value in self._values:
            alike = self._key(value)
            self._by_key[alike] = None if alike in self._by_key else value

    def find(self, value: str) -> str | None:
        """The member that `value` spells, or None if that could be none or several."""
        return value if value in self._values else self._by_key.get(self._key(value))

    def _key(self, value: str) -> str:
        return key(value, exact=self._exact, unordered=self._unordered)


def _key(value: str) -> str:
    return msgspec.json.encode(_folded(msgspec.json.decode(value))).decode()


# Most values are a few words that come again and again.
_short_key = lru_cache(4096)(_key)


def _folded(value: object) -> object:
    match value:
        case str():
            return _text_key(value) or value
        case bool() | None:
            return value
        case list():
            return [_folded(item) for item in value]
        case dict():
            return {name: _folded(item) for name, item in value.items()}
        case _:
            return _number_key(repr(value)) or repr(value)


def _text_key(text: str) -> str:
    text = _bare(text)
    if numeric := _number_key(text):
        return numeric
    tokens = _pattern(_TOKEN).findall(text)
    words = (literal or _plain(initials or word) for initials, literal, word in tokens)
    return " ".join(filter(None, words)).removeprefix("the ")


def _bare(text: str) -> str:
    """`text` in plain typography, without quotes or closing punctuation."""
    text = " ".join(filter(None, text.translate(_typography()).split(" ")))
    text = _pattern(_QUOTED).sub(lambda quoted: (quoted[1] or quoted[2]).strip(" "), text)
    return _pattern(_CLOSING).sub("", text)


def _number_key(text: str) -> str | None:
    if found := _pattern(_NUMBER).fullmatch(text):
        # A decimal keeps every digit, and has one way to write 1e-7, 1e-07 and 0.0000001.
        return found[1] or f"{Decimal(text):g}"
    return None


def _plain(word: str) -> str:
    if word.isascii():
        return word.lower()
    return _pattern(_ACCENTS).sub("", word.translate(_cases()).translate(_STROKED))


@cache
def _pattern(pattern: str) -> re.Pattern[str]:
    """Patterns and tables are made at first use, which keeps the import cheap."""
    return re.compile(pattern, re.VERBOSE)


@cache
def _typography() -> dict[int, str]:
    # Letter by letter, since normalising a long run of marks takes quadratic time.
    decomposed = {ord(it): ucd_3_2_0.normalize("NFD", it) for it in _mapped()}
    full_width = {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
    plain = {ord(it): plain for plain, fancy in _TYPOGRAPHY.items() for it in fancy}
    return decomposed | full_width | plain


@cache
def _cases() -> dict[int, str]:
    return {ord(it): it.casefold() for it in _mapped()}


def _mapped() -> Iterator[str]:
    characters = (chr(code) for start, stop in _MAPPED for code in range(start, stop))
    return (it for it in characters if ucd_3_2_0.category(it) != "Cn")
