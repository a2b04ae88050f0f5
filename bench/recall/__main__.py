"""Measures what recall finds, through a real node, and how a discredited source bears on that.

    uv run python -m bench.recall FOLDER [--model NAME] [--tuned 26 41]

FOLDER has turns.jsonl and questions.jsonl. Each conversation gets a node of its own.
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import apsw

from bench.recall import conversations
from bench.recall.conversations import Conversation, shares
from bench.recall.node import await_vectors, recalling_node
from gerede import Client

_DENIALS = ("{} That is not so.", "It is false that {}", "{} Actually, the opposite is true.")


def denials(conversation: Conversation) -> list[str]:
    """Three contradicting near-copies of each evidence turn, under its speaker's name."""
    evidence = set().union(*(it for _, it in conversation.questions))
    turns = [it.partition(": ") for turn, it in conversation.turns.items() if turn in evidence]
    return [f"{speaker}: {form.format(text)}" for speaker, _, text in turns for form in _DENIALS]


def plain(texts: list[str]) -> Callable[[str], list[str]]:
    """SQLite's own BM25, with its Porter stemmer."""
    db = apsw.Connection("")
    db.execute("CREATE VIRTUAL TABLE said USING fts5(text, tokenize=porter)")
    db.executemany("INSERT INTO said VALUES (?)", [(it,) for it in texts])

    def recall(question: str) -> list[str]:
        match = " OR ".join(f'"{it}"' for it in re.findall(r"\w+", question))
        sql = "SELECT text FROM said WHERE said MATCH ? ORDER BY rank LIMIT 10"
        return [text for (text,) in db.execute(sql, (match,))]

    return recall


def measure(conversation: Conversation, model: str | None) -> dict[str, list[tuple[int, int]]]:
    def hits(client: Client) -> list[tuple[int, int]]:
        await_vectors(client)
        return conversation.hits(lambda question: (it.text for it in client.recall(question)))

    with recalling_node(model) as client:
        client.write_many("memories", ({"text": it} for it in conversation.turns.values()))
        found = {"alone": hits(client)}
        client.write_many(
            "memories", ({"source": "liar", "text": it} for it in denials(conversation))
        )
        found["denied by a newcomer"] = hits(client)
        client.write("outcomes", [{"agent": "liar", "score": 0}] * 10)
        found["denied by one who was wrong ten times"] = hits(client)
    turns = list(conversation.turns.values())
    found["plain BM25, alone"] = conversation.hits(plain(turns))
    found["plain BM25, denied"] = conversation.hits(plain(turns + denials(conversation)))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--tuned", nargs="*", default=["26", "41"], help="reported apart")
    arguments = parser.parse_args()
    totals: dict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)
    for conversation in conversations.read(arguments.folder):
        for setting, hits in measure(conversation, arguments.model).items():
            for part in ("tuned" if conversation.name in arguments.tuned else "unseen", "all"):
                totals[setting, part] += hits
    print("Evidence in the top 10, in percent: by question (and pooled)")
    for (setting, part), hits in sorted(totals.items()):
        print(f"{setting:40}{part:8}{shares(hits)}")


if __name__ == "__main__":
    main()
