"""Measures learning where counting heads misleads, and the review queue, through a real node.

    uv run python -m bench.pitfalls FOLDER [PART...]

The parts are twins, experts, topics and review. FOLDER is as for bench.crowd.
"""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import mean

from bench.sets import (
    FIFTH,
    MODEL_SETS,
    RESOLVED,
    SLOT,
    Crowd,
    fresh_node,
    learnt,
    load_crowd,
    points,
    print_head,
    print_row,
    run_parts,
    set_names,
)

COPIES = 10
DRAWS = 5


def labels_of(crowd: Crowd) -> list[str]:
    return sorted({value for _, _, value in crowd.answers})


def poorest(crowd: Crowd) -> dict[str, str]:
    """The answers of the least accurate of the ten busiest sources."""
    stances = crowd.stances().items()
    busiest = Counter(source for _, said in stances for source in said).most_common(10)
    records = ({item: said[by] for item, said in stances if by in said} for by, _ in busiest)
    return min(records, key=lambda record: mean(crowd.is_right(*it) for it in record.items()))


def invented(crowd: Crowd, accuracy: float, rng: Random) -> dict[str, str]:
    """The answers of a source that skips nothing."""
    labels = labels_of(crowd)
    return {
        item: truth if rng.random() < accuracy else rng.choice([x for x in labels if x != truth])
        for item, (truth,) in crowd.truths.items()
    }


def with_copies(crowd: Crowd, original: dict[str, str], noise: float, rng: Random) -> Crowd:
    labels = labels_of(crowd)
    copies = [
        [item, f"copy{n}", rng.choice(labels) if rng.random() < noise else value]
        for item, value in original.items()
        for n in range(COPIES)
    ]
    return replace(crowd, answers=crowd.answers + copies)


def twins(folder: Path, split: int) -> None:
    columns = ("By weight, none", "None", "Cost", "A fifth", "Cost")
    print_head("Set", "Ten copies of", "Noise", *columns)
    for name, accuracy in (("rte", 0.55), ("web", 0.35)):
        crowd, rng = Crowd.read(folder, name, split), Random(f"{name} {split}")
        alone = learnt(crowd, (0, FIFTH))
        poor = f"a source that is {accuracy:.0%} right", invented(crowd, accuracy, rng)
        worker = "its poorest busy worker", poorest(crowd)
        for (whose, original), noise in ((worker, 0.1), (poor, 0.0), (poor, 0.1), (poor, 0.2)):
            found = learnt(with_copies(crowd, original, noise, rng), (0, FIFTH))
            shares = [found[0].by_weight]
            for before, after in zip(alone, found, strict=True):
                shares += [after.accuracy, before.accuracy - after.accuracy]
            print_row(f"`{name}`", whose, f"{noise:.0%}", *map(points, shares))


def experts(_: Path, split: int) -> None:
    print_head(
        "Two experts, three coin-flippers", "By weight, none", *map(str.capitalize, RESOLVED)
    )
    for items in (100, 300, 1500):
        rng = Random(f"{items} {split}")
        crowd = Crowd([], {f"q{n}": [rng.choice("ab")] for n in range(items)}, {}, split)
        for n, accuracy in enumerate((0.99, 0.99, 0.5, 0.5, 0.5)):
            for item, (truth,) in crowd.truths.items():
                wrong = "b" if truth == "a" else "a"
                crowd.answers.append([item, f"s{n}", truth if rng.random() < accuracy else wrong])
        found = learnt(crowd, RESOLVED.values())
        shares = [found[0].by_weight, *(it.accuracy for it in found)]
        print_row(f"{items:,} items", *map(points, shares))


def five_agents(crowd: Crowd, rng: Random) -> Crowd:
    """Each is a different model in each topic."""
    models = sorted({source for _, source, _ in crowd.answers})
    casts = {topic: rng.sample(models, 5) for topic in sorted(set(crowd.topics.values()))}
    answers = [
        [item, f"agent{cast.index(model)}", value]
        for item, model, value in crowd.answers
        if model in (cast := casts[crowd.topics[item]])
    ]
    return replace(crowd, answers=answers)


def topics(folder: Path, split: int) -> None:
    print_head("Five agents", "By weight", "Without topics", "With topics", "Gain")
    models, rows = Crowd.read(folder, "mmlu_pro", split), []
    for draw in range(1, DRAWS + 1):
        crowd = five_agents(models, Random(f"five{draw}"))
        [flat], [told] = learnt(replace(crowd, topics={}), [FIFTH]), learnt(crowd, [FIFTH])
        rows.append([flat.by_weight, flat.accuracy, told.accuracy, told.accuracy - flat.accuracy])
        print_row(f"Draw {draw}", *map(points, rows[-1]))
    print_row("Mean", *(points(mean(it)) for it in zip(*rows, strict=True)))


def review(folder: Path, split: int) -> None:
    print_head("Set", "Wrong in the first tenth", "Wrong in all", "Ratio")
    ratios = []
    for name in (it for it in set_names(folder) if it not in MODEL_SETS):
        crowd = Crowd.read(folder, name, split)
        with fresh_node() as client:
            load_crowd(client, crowd)
            client.learn()
            queue = [it for it in client.review(SLOT["type"]) if it.name in crowd.truths]
        wrong = [not crowd.is_right(it.name, it.value) for it in queue]
        first, overall = mean(wrong[: max(1, len(wrong) // 10)]), mean(wrong)
        ratios.append(first / overall if overall else 1.0)
        print_row(f"`{name}`", points(first), points(overall), f"{ratios[-1]:.2f}")
    print_row("Mean", "", "", f"{mean(ratios):.2f}")


if __name__ == "__main__":
    run_parts(__doc__, twins, experts, topics, review)
