"""Changing one place in a tree of values. Random bytes seldom get past a parser."""

from random import Random

EXTREMES = [
    *(None, True, "", "a", "b", "\0", "e\u0301", "x" * 512, [], {}, [[]], [0, 2 * 10**15]),
    *(-1, 0, 1, 2, 100, 3000, 2e6, 10**10, 2**48, 2**62, 2**63, 5e-324, 1e-9, 1 - 1e-16, 1e308),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "0" * 26, "7" + "Z" * 25),
]


def leaves(value: object) -> list[tuple[list | dict, object]]:
    """Every place in a tree of lists and objects."""
    if not isinstance(value, list | dict):
        return []
    keys = list(value) if isinstance(value, dict) else range(len(value))
    return [place for key in keys for place in [(value, key), *leaves(value[key])]]


def graft(tree: object, rng: Random) -> object:
    """Puts an extreme value, or a value from elsewhere in the tree, in one place."""
    places = leaves(tree)
    (parent, key), (donor, at) = rng.choice(places), rng.choice(places)
    scalar = not isinstance(donor[at], list | dict)
    parent[key] = donor[at] if scalar and rng.random() < 0.4 else rng.choice(EXTREMES)
    return tree
