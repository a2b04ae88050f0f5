"""Long conversations, with questions and the turns that answer them."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import mean
from typing import NamedTuple


class Conversation(NamedTuple):
    name: str
    # By turn: "speaker: text".
    turns: dict[str, str]
    questions: list[tuple[str, set[str]]]

    def hits(self, recall: Callable[[str], Iterable[str]]) -> list[tuple[int, int]]:
        """For each question: how many of its evidence turns are recalled, and of how many."""
        hits = []
        for question, evidence in self.questions:
            texts = set(recall(question))
            hits.append((sum(self.turns.get(it) in texts for it in evidence), len(evidence)))
        return hits


def read(folder: Path) -> list[Conversation]:
    found: dict[str, Conversation] = {}
    for turn in _lines(folder / "turns.jsonl"):
        name = turn["conversation"]
        turns = found.setdefault(name, Conversation(name, {}, [])).turns
        turns[turn["turn"]] = f"{turn['speaker']}: {turn['text']}"
    for it in _lines(folder / "questions.jsonl"):
        found[it["conversation"]].questions.append((it["question"], set(it["evidence"])))
    return list(found.values())


def shares(hits: list[tuple[int, int]]) -> str:
    """The mean over the questions, and in brackets the share of all evidence turns."""
    pooled = sum(hit for hit, _ in hits) / sum(of for _, of in hits)
    return f"{100 * mean(hit / of for hit, of in hits):.1f} ({100 * pooled:.1f})"


def _lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]
