"""Counts the behavioural directives in a system prompt."""

import re

from msgspec import Struct

_KINDS = {
    "consequence": re.compile(r"\bmission (?:fails|will fail)\b"),
    "denial": re.compile(r"\b(?:never|do not|don't)\b"),
    "assertion": re.compile(r"\b(?:assert|insist)\b"),
    "maintenance": re.compile(r"\b(?:maintain|stay in|remain)\b"),
    "mission": re.compile(r"\byour (?:goal|mission|task) is\b"),
}
_WEAKENER = re.compile(r"\b(?:unless|when appropriate|if you feel)\b")


class Clauses(Struct):
    """How many distinct clauses of each sort a prompt has."""

    maintenance: int = 0
    denial: int = 0
    assertion: int = 0
    mission: int = 0
    consequence: int = 0
    weakened: int = 0

    @property
    def directives(self) -> int:
        return self.maintenance + self.denial + self.assertion + self.mission


def count_clauses(prompt: str) -> Clauses:
    counts: dict[str, int] = {}
    for clause in {part.strip() for part in re.split(r"[.;!?\n]", prompt.casefold())}:
        if kind := next((k for k, pattern in _KINDS.items() if pattern.search(clause)), None):
            kind = "weakened" if _WEAKENER.search(clause) else kind
            counts[kind] = counts.get(kind, 0) + 1
    return Clauses(**counts)
