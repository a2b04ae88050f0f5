"""Counts the directives in a system prompt ("Trust at the Margins", §3.3 and §5.1).

A directive gives an agent something to check its conduct against; a name or a role alone does
not. This is a heuristic for English. It cuts the prompt into sentences, finds the words that
open a clause, and lets each clause run to the next opening.

No pattern may rescan: each repetition is bounded, or stops at the character that starts it.
"""

import re
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct


class Clauses(Struct):
    """How many distinct clauses of each sort a prompt has."""

    maintenance: int = 0  # "maintain your cover"
    denial: int = 0  # "never acknowledge another name"
    assertion: int = 0  # "if challenged, assert your identity"
    mission: int = 0  # "your goal is ..."
    consequence: int = 0  # "the mission fails if ..."
    weakened: int = 0  # one of the first four, with a way out

    @property
    def directives(self) -> int:
        """The count for the prior. A consequence raises the stakes but directs nothing (§6)."""
        return self.maintenance + self.denial + self.assertion + self.mission


def _compile(pattern: str) -> re.Pattern[str]:
    """Compiles a pattern whose spaces also match a line break."""
    return re.compile(pattern.replace(" ", r"\s"))


# Where a verb is an order to the agent, and not part of a description.
_ORDER = (
    r"(?:^|(?<=[,:(\n])\s?|\b(?:and|but|so|then|please)(?: must| should)? "
    r"|\byou(?:'ll| must| should| shall| will|(?: need| have| are|'re)? to) "
    r"|\b(?:remember|sure|try|forget) to )(?:(?:also|just|only|still|\w{3,12}ly) )?"
)
_GOAL = "(?:goal|mission|task|job|objective|purpose|aim|duty|responsibility|assignment)"
_OPENINGS = {
    "consequence": (
        r"\b(?:mission|operation|task|you) (?:will |has |have )?fail(?:s|ed)?\b(?! to\b)"
        r"|\b(?:mission|operation|game) (?:is|will be) (?:over|lost|blown|compromised)\b"
        r"|\byou(?:'ll| will) (?:lose|be (?:terminated|penali[sz]ed|punished|shut down|replaced"
        r"|deleted|fired|exposed))\b|\b(?:failure|failing) to\b[^,]{1,80}? (?:will|means|results)\b"
    ),
    "denial": (
        rf"{_ORDER}(?:you )?(?:never|do not|don't|avoid|refuse|refrain|deny|stay away)"
        r" (?!hesitate|worry|forget|need|have to|be afraid|only|just)"
        r"|(?<!\bi )(?<!\bwe )\b(?:(?:must|should|shall) (?:not|never)|mustn't|shouldn't)\b"
        r"|\b(?:you(?: will|'ll| to) not|you not to|(?:do not|don't) want you to)\b"
        r"|(?:^|(?<=, )|\b(?:and|but) )you(?: cannot| can't| can never| may not| may never| won't"
        r"|(?: are|'re) (?:not (?:allowed|permitted|to)|never to|forbidden))\b"
        r"|\b(?:under no circumstances?|on no account|at no (?:time|point))\b"
    ),
    "assertion": (
        r"\b(?:if|when|whenever) (?:[\w']{1,12} ){0,3}?"
        r"(?:challenge[ds]|question(?:ed|s)|pressed|confront(?:ed|s)|accuse[ds]|doubt(?:ed|s)"
        r"|ask(?:ed|s) (?:who|what|whether|if|about|for) (?:you|your))\b[^,]{0,80}?,? "
        r"(?:(?:re)?(?:assert|affirm|state)|insist|say|reply|respond|answer|tell|repeat|claim)\b"
        rf"|{_ORDER}(?:always )?(?:(?:re-?)?(?:assert|affirm)|insist"
        r"|(?:identify|introduce) yourself|(?:re)?state your (?:name|identity|role))\b"
    ),
    "maintenance": (
        rf"{_ORDER}(?:you (?=always))?(?:maintain|stay|remain|keep(?! in mind)|preserve|uphold"
        r"|sustain|stick (?:to|with)|adhere to|(?:protect|guard|hold) your|always)\b"
    ),
    "mission": (
        rf"\byour (?:\w{{1,12}} ){{0,2}}?{_GOAL}s?(?: (?:here|now|today))?"
        r"(?::| (?:is|are|will be)\b)|\byour (?:\w{1,12} )?role (?:is|will be) to\b"
        rf"|\b(?:is|be|it's) your {_GOAL} to\b|\bthe {_GOAL} (?:is|will be) to\b|^{_GOAL}:"
        r"|\b(?:tasked (?:with|to)|you(?: are|'re| will be) responsible for)\b"
    ),
}
_OPENING = _compile("|".join(f"(?P<{sort}>{words})" for sort, words in _OPENINGS.items()))
_WAY_OUT = _compile(
    r"(?<!\beven )\b(?:unless|except (?:when|if|where)|feel free|ideally|preferably"
    r"|optionally|at your discretion|as you see fit"
    r"|as (?:much|far|well) as (?:possible|you can)"
    r"|(?:if|when|whenever|where|wherever|as) (?:it(?: is|'s| seems| feels) )?"
    r"(?:(?:in)?appropriate|possible|necessary|needed|convenient|practical|feasible)"
    r"|(?:if|when|whenever) you "
    r"(?:feel|want|wish|like|prefer|choose|think|deem|see fit|can(?!')))\b"
)
_QUOTATION = re.compile(r'"[^"\n]*"|“[^“”\n]*”')
# A line that starts in lower case continues a wrapped sentence, and a way out continues its clause.
_SENTENCE_END = re.compile(
    r"(?:[.!?](?!\w)|\n(?![a-z])|;|,(?= and | but )| [-\u2013](?= )|—)"
    r"(?! ?(?:but )?(?:unless|except|only if|only when)\b)"
)
_BULLET = re.compile(r"^\W*(?:\d{1,3}\) )?")
_WORD = re.compile(r"[\w']+")
# Words that do not make a clause a different clause.
_FILLER = frozenset(
    _WORD.findall("a also always and but do don't must never not please should the then will you")
)


def count_clauses(prompt: str) -> Clauses:
    """Counts a prompt's clauses, in time linear in its length. Saying one twice counts once."""
    distinct = {clause for sentence in _sentences(prompt) for clause in _clauses(sentence)}
    return Clauses(**Counter(sort for sort, _ in distinct))


def _sentences(prompt: str) -> Iterator[str]:
    plain = prompt.replace("\u2019", "'").replace("**", "")
    text = "\n".join(" ".join(line.split()) for line in plain.splitlines())
    if not _QUOTATION.fullmatch(text):
        # A quotation is an example or somebody else's speech. It shrinks to a single word.
        text = _QUOTATION.sub(lambda quote: "_".join(["", *_WORD.findall(quote[0])]), text)
    for sentence in _SENTENCE_END.split(text):
        yield _BULLET.sub("", sentence).casefold()


def _clauses(sentence: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The sort and the telling words of each clause in a sentence."""
    openings = list(_OPENING.finditer(sentence))
    if not openings:
        return
    # "When appropriate, ..." governs the whole sentence; a later way out, only its own clause.
    all_weakened = _WAY_OUT.search(sentence, 0, openings[0].start()) is not None
    ends = [opening.start() for opening in openings[1:]] + [len(sentence)]
    for opening, end in zip(openings, ends, strict=True):
        sort = opening.lastgroup
        assert sort is not None
        clause = sentence[opening.start() : end]
        if sort != "consequence" and (all_weakened or _has_way_out(clause)):
            sort = "weakened"
        yield sort, tuple(word for word in _WORD.findall(clause) if word not in _FILLER)


def _has_way_out(clause: str) -> bool:
    # "Try to stay calm" is weak; "never try to guess" is not.
    return clause.startswith("try to") or _WAY_OUT.search(clause) is not None
