"""Putting a set of answers through a real node, as one slot of one type."""

import argparse
import csv
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

from gerede import Client
from gerede.model.learned import calibration, calibration_error
from gerede.model.likeness import key
from gerede_node.local import LocalCluster, LocalNode

SLOT = {"type": "task", "slot": "label"}
PATIENCE_S = 300
# A hash of an item's name below this makes it one of the fifth whose truths may be known.
FIFTH = 52
RESOLVED = {"none": 0, "a twentieth": 13, "a fifth": FIFTH}
# The sets that language models answered. People answered the others.
MODEL_SETS = {"llmbar", "mmlu_pro", "nq"}


def is_known(item: str, below: int = FIFTH, split: int = 0) -> bool:
    """Each byte of the hash makes another split."""
    return sha256(item.encode()).digest()[split] < below


def read_rows(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[1:]


def read_text_truths(path: Path) -> dict[str, list[str]]:
    lines = map(json.loads, path.read_text("utf-8").splitlines())
    return {it["item"]: [it["truth"], *it["also"][:100]] for it in lines}


def resolution(accepted: list[str]) -> dict:
    return {"truth": accepted[0], "also": accepted[1:]}


def matched(value: str) -> str:
    """Two values match in a slot if this is the same."""
    return key(json.dumps(value, ensure_ascii=False))


@dataclass(frozen=True)
class Crowd:
    # As (item, source, value), in the order in which they are written.
    answers: list[list[str]]
    # By item: the accepted values.
    truths: dict[str, list[str]]
    topics: dict[str, str] = field(default_factory=dict)
    split: int = 0

    @classmethod
    def read(cls, folder: Path, name: str, split: int = 0) -> "Crowd":
        if (text := folder / "text" / f"{name}_truth.jsonl").exists():
            answers = read_rows(text.with_name(f"{name}_answers.csv"))
            return cls(answers, read_text_truths(text), {}, split)
        place = folder / "crowd" / name
        truths = {item: [truth] for item, truth in read_rows(place / "truth.csv")}
        topics = dict(read_rows(it)) if (it := place / "topics.csv").exists() else {}
        return cls(read_rows(place / "answers.csv"), truths, topics, split)

    def known(self, below: int = FIFTH) -> list[str]:
        return [item for item in self.truths if is_known(item, below, self.split)]

    def hidden(self) -> list[str]:
        """The items that are scored, however few of the others are resolved."""
        return [item for item in self.truths if not is_known(item, FIFTH, self.split)]

    def stances(self) -> dict[str, dict[str, str]]:
        """By item and source. A source's last answer counts, as in a slot."""
        found: dict[str, dict[str, str]] = {}
        for item, source, value in self.answers:
            found.setdefault(item, {})[source] = value
        return found

    def is_right(self, item: str, value: str) -> bool:
        return matched(value) in map(matched, self.truths.get(item, ()))

    def accuracy(self, values: Mapping[str, str]) -> float:
        """An item without a value counts as wrong."""
        return mean(it in values and self.is_right(it, values[it]) for it in self.hidden())


def set_names(folder: Path) -> list[str]:
    names = [it.parent.name for it in folder.glob("crowd/*/truth.csv")]
    names += [it.name.removesuffix("_truth.jsonl") for it in folder.glob("text/*_truth.jsonl")]
    return sorted(names, key=lambda name: (name in MODEL_SETS, name))


def set_parser(doc: str) -> argparse.ArgumentParser:
    def folder(path: str) -> Path:
        if not set_names(Path(path)):
            raise argparse.ArgumentTypeError(f"{path} has no crowd/*/truth.csv")
        return Path(path)

    parser = argparse.ArgumentParser(description=doc.partition("\n")[0])
    parser.add_argument("folder", type=folder)
    parser.add_argument(
        "--split",
        type=int,
        choices=range(32),
        default=0,
        metavar="BYTE",
        help="the byte of an item's hash that says whether it is resolved",
    )
    return parser


def run_parts(doc: str, *parts: Callable[[Path, int], None]) -> None:
    """Runs those that the command line names, each on its folder and split."""
    named, parser = {it.__name__: it for it in parts}, set_parser(doc)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(named)}; by default, all")
    options = parser.parse_intermixed_args()
    if unknown := set(options.parts) - named.keys():
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    for name in options.parts or named:
        named[name](options.folder, options.split)


@contextmanager
def lone_node(
    command: Sequence[str] = LocalNode.command, options: Sequence[str] = ()
) -> Iterator[LocalNode]:
    with TemporaryDirectory() as directory:
        cluster = LocalCluster(Path(directory), 1, options=options)
        cluster.nodes[0].command = command
        with cluster:
            yield cluster.nodes[0]


def connect(node: LocalNode) -> Client:
    return Client(node.url, source="referee", timeout=PATIENCE_S)


@contextmanager
def fresh_node() -> Iterator[Client]:
    with lone_node() as node, connect(node) as client:
        yield client


def load(
    client: Client,
    slot: dict,
    answers: Iterable[list],
    truths: dict[str, dict],
    topics: Mapping[str, str] | None = None,
) -> None:
    """Answers are (item, source, value). Each item's truth is the fields of a resolution."""
    client.define(SLOT["type"], {SLOT["slot"]: slot})
    topic = (topics or {}).get
    rows = ({"case": it, "source": by, "value": v, "topic": topic(it)} for it, by, v in answers)
    client.write_many("rows", (SLOT | row for row in rows))
    resolve(client, truths)


def resolve(client: Client, truths: dict[str, dict]) -> None:
    # One time for all, so that the result does not depend on whether an hour strikes.
    resolved = SLOT | {"at": "2026-01-01T00:00:00Z"}
    client.write_many("resolutions", (resolved | {"case": it} | truths[it] for it in truths))


def slots(client: Client) -> dict[str, dict]:
    cases = client.items("cases", SLOT["type"], timeout=PATIENCE_S)
    return {case["case"]: case["slots"][SLOT["slot"]] for case in cases}


class Result(NamedTuple):
    """On the hidden items."""

    accuracy: float
    calibration_error: float
    # The accuracy of the candidates with most `belief`, which are the answers without a fit.
    by_weight: float


def load_crowd(client: Client, crowd: Crowd, below: int = FIFTH) -> None:
    truths = {item: resolution(crowd.truths[item]) for item in crowd.known(below)}
    load(client, {"mode": "fused"}, crowd.answers, truths, crowd.topics)


def learnt(crowd: Crowd, cuts: Iterable[int]) -> list[Result]:
    """Resolves more and more of the items in one node, and has it learn each time."""
    results, resolved = [], set()
    with fresh_node() as client:
        load_crowd(client, crowd, 0)
        for below in cuts:
            news = [item for item in crowd.known(below) if item not in resolved]
            resolve(client, {item: resolution(crowd.truths[item]) for item in news})
            resolved.update(news)
            client.learn()
            results.append(_result(client, crowd))
    return results


def _result(client: Client, crowd: Crowd) -> Result:
    hidden = crowd.hidden()
    answered = crowd.stances().keys() & hidden
    found = {it: client.get("cases", SLOT["type"], it)["slots"][SLOT["slot"]] for it in answered}
    marks = [(it["probability"], crowd.is_right(item, it["value"])) for item, it in found.items()]
    heaviest = {
        item: min((-it["belief"], it["value"]) for it in slot["candidates"])[1]
        for item, slot in found.items()
    }
    accuracy = sum(right for _, right in marks) / len(hidden)
    return Result(accuracy, calibration_error(calibration(marks)), crowd.accuracy(heaviest))


def print_head(*columns: str) -> None:
    print("\n|", " | ".join(columns), "|\n|---" + "|--:" * (len(columns) - 1) + "|")


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def points(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.2f}"
