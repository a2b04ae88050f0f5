"""How text is read as words, in any script.

Case, accents and endings are folded away. Scripts that are written without spaces are read as
overlapping pairs of characters, which needs no dictionary.
"""

import unicodedata
from collections.abc import Iterator, Set
from functools import cache, lru_cache
from itertools import chain, pairwise

import regex
import Stemmer

# Text read with other tables gives other words.
VERSION = f"{unicodedata.unidata_version} {regex.__version__} {Stemmer.version()}"
# The words before it are a heading, such as the speaker in "Ada: the disk is full".
HEADING = "|"

_LONGEST_WORD = 64
_LONGEST_HEADING = 60
# A run of base64 is found by its beginning. The rest would fill the index with noise.
_BLOB_CHARACTERS = 200
_BLOB_TAIL = regex.compile(rf"([A-Za-z0-9+/]{{64}})[A-Za-z0-9+/]{{{_BLOB_CHARACTERS - 64},}}")
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER = r"[\p{L}\p{N}\p{M}]"
_RUN = regex.compile(rf"(?V1)([{_LETTER}&&{_UNSPACED}]+)|((?!\p{{M}})[{_LETTER}--{_UNSPACED}]+)")
# Also the vowel points of Hebrew and Arabic. The breve of й makes another letter, so it stays.
_ACCENT = regex.compile(
    r"(?V1)(?<!и)[\u0300-\u036f]|[[\u0591-\u0670]&&\p{Mn}]|\p{Default_Ignorable_Code_Point}"
)
_HUMP = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})")
_LANGUAGES = {
    "LATIN": "english",
    "CYRILLIC": "russian",
    "GREEK": "greek",
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "DEVANAGARI": "hindi",
    "TAMIL": "tamil",
}
# The commonest English forms that no stemmer can find, each after its plain form.
_IRREGULAR = """become became, begin began begun, break broke broken, bring brought, build built,
buy bought, catch caught, child children, choose chose chosen, come came, draw drew drawn, drive
drove driven, eat ate eaten, fall fell fallen, feel felt, find found, fly flew flown, forget forgot
forgotten, freeze froze frozen, get got gotten, give gave given, go goes went gone, grow grew grown,
hang hung, hear heard, hide hid hidden, hold held, keep kept, know knew known, lose lost, make made,
man men, mean meant, meet met, pay paid, run ran, say said, see seen, sell sold, send sent, show
shown, sit sat, sleep slept, speak spoke spoken, spend spent, stand stood, steal stole stolen, stick
stuck, take took taken, teach taught, tell told, think thought, throw threw thrown, understand
understood, woman women, write wrote written"""
_PLAIN_FORMS = {it: forms.split()[0] for forms in _IRREGULAR.split(",") for it in forms.split()}
_ASKING = "what which who whom whose when where why how"
_FILLING = f"""{_ASKING} a an the this that these those there here and or but if so than then of
at by for with about to from in on into as is are was were be been being am do does did doing have
has had having would could should will can might must shall i me my we our you your he him his she
her it its they them their not no any some"""
_FILLER = regex.compile(
    rf"(?i)(?<![\w-])(?:{'|'.join(_FILLING.split())})(?![\w-])|['\u2019](?:[stdm]|ll|re|ve)\b"
)


def read(text: str) -> str:
    """All the words that a text is found by, in order, with a space between them."""
    return " ".join(filter(None, [_read(it) for it in text.split()]))


def read_with_heading(text: str) -> str:
    heading, colon, rest = text.partition(": ")
    if colon and len(heading) <= _LONGEST_HEADING:
        return f"{read(heading)} {HEADING} {read(rest)}"
    return read(text)


def keywords(query: str) -> list[str]:
    """The distinct words of a query, without the parts that `read` adds."""
    return list(dict.fromkeys(chain.from_iterable(_words(it, False) for it in query.split())))


def meaningful(question: str) -> list[str]:
    """Its keywords without those such as "what" and "the", unless it has no others."""
    return keywords(_FILLER.sub(" ", question)) or keywords(question)


def is_question(query: str) -> bool:
    opening = query.casefold().lstrip().partition(" ")[0]
    return query.rstrip().endswith(("?", "\uff1f", "؟")) or opening in _ASKING.split()


def gist(words: str) -> frozenset[str]:
    """What near-copies have in common. They differ most often in times, counts and ids."""
    return frozenset(filter(str.isalpha, each := words.split())) or frozenset(each)


def overlap(one: Set[str], other: Set[str]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared or 1)


def _read(piece: str) -> str:
    return _read_short(piece) if len(piece) <= 32 else " ".join(_words(piece, True))


@lru_cache(1 << 15)
def _read_short(piece: str) -> str:
    return " ".join(_words(piece, True))


def _words(piece: str, with_parts: bool) -> Iterator[str]:
    """The parts are single characters of a pair, and the words in a name like `DiskFull`."""
    if len(piece) >= _BLOB_CHARACTERS:
        piece = _BLOB_TAIL.sub(r"\1", piece)
    for unspaced, word in _RUN.findall(_plain(piece)):
        if word:
            yield _stem(word)
            if with_parts and len(parts := _HUMP.split(word)) > 1:
                yield from map(_stem, parts)
        else:
            yield from map("".join, pairwise(unspaced))
            if with_parts or len(unspaced) == 1:
                yield from unspaced


def _plain(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))


def _stem(word: str) -> str:
    word = word[:_LONGEST_WORD].casefold()
    language = _LANGUAGES.get(unicodedata.name(word[0], "").partition(" ")[0])
    return (language and _stemmer(language).stemWord(_PLAIN_FORMS.get(word, word))) or word


@cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language, 0)
