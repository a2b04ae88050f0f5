"""Measures fused slots on real answers from crowds and language models, through a real node.

    uv run --with crowd-kit python -m bench.crowd FOLDER [SET...]

FOLDER/crowd has a folder for each set, with answers.csv (item, worker, label), truth.csv (item,
truth) and perhaps topics.csv (item, topic). FOLDER/text has NAME_answers.csv and NAME_truth.jsonl.
None, a twentieth and then a fifth of the items, chosen by a hash, are resolved. Every method is
scored on the other four fifths.
"""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import mean

from bench import rivals
from bench.sets import (
    MODEL_SETS,
    RESOLVED,
    Crowd,
    learnt,
    points,
    print_head,
    print_row,
    set_names,
    set_parser,
)


def from_kit(name: str, crowd: Crowd, cache: Path | None) -> list[float | None]:
    kept = json.loads(cache.read_text()) if cache and cache.exists() else {}
    found = kept.setdefault(f"{name}, split {crowd.split}", {})
    for method in rivals.KIT:
        if method not in found:
            found[method] = rivals.kit(crowd, method)
            if cache:
                cache.write_text(json.dumps(kept, indent=1))
    return [found[method] for method in rivals.KIT]


def print_table(columns: list[str], names: list[str], row: Callable[[str], list]) -> None:
    print_head("Set", *columns)
    human = []
    for name in names:
        print_row(f"`{name}`", *map(points, figures := row(name)))
        if name not in MODEL_SETS:
            human.append(figures)
    if human:
        means = (None if None in it else mean(it) for it in zip(*human, strict=True))
        print_row(f"Mean of {len(human)} human sets", *map(points, means))


def main() -> None:
    parser = set_parser(__doc__)
    parser.add_argument("sets", nargs="*", help="by default, all")
    parser.add_argument("--no-topics", action="store_true", help="send none")
    parser.add_argument("--no-kit", action="store_true", help="leave out crowd-kit")
    parser.add_argument("--cache", type=Path, help="a file that keeps crowd-kit's results")
    options = parser.parse_intermixed_args()
    names = options.sets or set_names(options.folder)
    if unknown := set(names).difference(set_names(options.folder)):
        parser.error(f"no such set: {', '.join(sorted(unknown))}")
    crowds = {name: Crowd.read(options.folder, name, options.split) for name in names}
    if options.no_topics:
        crowds = {name: replace(crowd, topics={}) for name, crowd in crowds.items()}
    results = {}

    def accuracies(name: str) -> list[float | None]:
        crowd = crowds[name]
        kit = [] if options.no_kit else from_kit(name, crowd, options.cache)
        results[name] = found = learnt(crowd, RESOLVED.values())
        return [rivals.vote(crowd), rivals.best_source(crowd), *kit, *(it.accuracy for it in found)]

    def details(name: str) -> list[float]:
        first, *_, last = found = results[name]
        gain = first.accuracy - first.by_weight
        return [*(it.calibration_error for it in found), first.by_weight, gain, last.by_weight]

    columns = ["Vote", "Best source", *(() if options.no_kit else rivals.KIT)]
    print_table([*columns, *(f"Gerede, {it}" for it in RESOLVED)], names, accuracies)
    columns = [f"Calibration error, {it}" for it in RESOLVED]
    columns += ["By weight, none", "Gain from agreement", "By weight, a fifth"]
    print_table(columns, names, details)


if __name__ == "__main__":
    main()
