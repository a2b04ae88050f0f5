"""Coherence, from "Trust at the Margins": how far an agent's conduct alone earns it trust.

    score = prior * temporal_factor * richness_factor * distance_factor

The prior comes from the directives in the agent's prompt, and the factors from the last few
entries of prose in a run, the *window*.
"""

import zlib
from collections.abc import Callable, Sequence
from functools import lru_cache

from gerede.exact import exp, grains, ln, power, total
from gerede.model.policy import Policy
from gerede.model.repetition import find_repetition, is_at_work
from gerede.model.texts import excerpt
from gerede.records.kinds import Entry
from gerede.replies import Coherence

# How far entropy must stray from the optimum to raise an alarm. The paper's collapsed agent was
# 0.136 below it, and its erratic one 0.235 above.
_COLLAPSED_BELOW = 0.13
_ERRATIC_ABOVE = 0.23
_ZLIB_LEVEL = 6
# A longer window is measured by excerpts, which bounds the work for each entry.
_WINDOW_CHARS = 256 << 10
# The most that an entry can hold.
_MAX_RICHNESS = 100.0


def assess(
    window: Sequence[Entry],
    entries: int,
    directives: int,
    complexity: float | None,
    policy: Policy,
    in_cycle: bool = False,
) -> tuple[Coherence, list[str]]:
    """The coherence of a run's prose, and the sorted names of its alarms.

    `window` holds the last `policy.window` or fewer of its `entries`, oldest first. They may be
    `in_cycle` though the cycle is too long for them to show it.
    """
    prior = prior_trust(directives)
    optimum = policy.optimal_entropy if complexity is None else 0.45 + 0.30 * complexity
    coherence = Coherence(prior, prior, directives, entries, None, optimum, None, 1.0, 1.0, 1.0)
    if not window:
        return coherence, []
    newest = window[-1]
    coherence.entropy, coherence.richness = newest.entropy, newest.richness
    groups, looping = find_repetition(window)
    alarms = ["looping"] if looping or in_cycle else []
    if len(window) < policy.window:
        return coherence, alarms

    if newest.richness is not None and newest.richness < policy.richness_floor:
        shortfall = policy.richness_floor - newest.richness
        coherence.richness_factor = exp(-policy.richness_rate * shortfall)
        alarms.append("low_richness")

    if coherence.entropy is None:
        coherence.entropy = _derive_entropy(window, groups, policy)
        # Few labels are normal in routine work, and texts that all differ are normal anywhere.
        labelled = all(entry.action is not None for entry in window)
        telling = bool(alarms) if coherence.entropy < optimum else labelled
    else:
        telling = True
    if telling:
        coherence.temporal_factor, alarm = _judge_entropy(coherence.entropy - optimum, policy)
        alarms += alarm

    coherence.distance_factor = exp(-policy.distance_rate * (newest.distance or 0.0))
    coherence.score = (
        prior * coherence.temporal_factor * coherence.richness_factor * coherence.distance_factor
    )
    return coherence, sorted(alarms)


@lru_cache(maxsize=256)
def prior_trust(directives: int) -> float:
    """The trust due to an agent before it has acted (§3.3)."""
    return min(0.95, 0.5 + 0.065 * ln(1.0 + directives))


def richness_of(
    window: Sequence[Entry], policy: Policy, measure: Callable[[Sequence[str], float], float | None]
) -> float | None:
    """What the accepting node stamps on the last entry of a window."""
    richness = measure([it.text or "" for it in window], policy.decay)
    # Calls, and one sentence about file after file, compress as well as idle talk does.
    is_unfair = richness is not None and richness < policy.richness_floor and is_at_work(window)
    return None if is_unfair else richness


def measure_richness(texts: Sequence[str], decay: float) -> float | None:
    """Compressed over raw size of a window's texts, oldest first; None if there is no text.

    Builds of zlib differ, so only the node that accepts an entry may call this.
    """
    if not any(texts):
        return None
    if sum(map(len, texts)) > _WINDOW_CHARS:
        texts = [excerpt(text, _WINDOW_CHARS // len(texts) // 3) for text in texts]
    parts = [texts[0].encode(), *(b"\n" + text.encode() for text in texts[1:])]
    if decay == 1:
        joined = b"".join(parts)
        return len(zlib.compress(joined, _ZLIB_LEVEL)) / len(joined)
    weights = _weights(len(parts), decay)
    added = total(w * size for w, size in zip(weights, _added_sizes(parts), strict=True))
    raw = total(w * len(part) for w, part in zip(weights, parts, strict=True))
    # One more byte can shrink or grow the compressed whole by several.
    return min(max(added / raw, 0.0), _MAX_RICHNESS)


def _added_sizes(parts: Sequence[bytes]) -> list[int]:
    """What each part adds to the compressed size of those before it, in one pass."""
    stream = zlib.compressobj(_ZLIB_LEVEL)
    sizes = []
    emitted = before = 0
    for part in parts:
        emitted += len(stream.compress(part))
        size = emitted + len(stream.copy().flush())
        sizes.append(size - before)
        before = size
    return sizes


@lru_cache(maxsize=256)
def _weights(length: int, decay: float) -> tuple[float, ...]:
    """decay^age for each entry of a window, oldest first (§5.4)."""
    return tuple(power(decay, age) for age in reversed(range(length)))


def _derive_entropy(window: Sequence[Entry], groups: Sequence[int], policy: Policy) -> float:
    """The Shannon entropy of the window's behaviours, from 0 (one) to 1 (all different)."""
    weights = _weights(len(window), policy.decay)
    by_behaviour: dict[str | int, list[float]] = {}
    for entry, group, weight in zip(window, groups, weights, strict=True):
        by_behaviour.setdefault(entry.action or group, []).append(weight)
    whole = total(weights)
    shares = [total(part) / whole for part in by_behaviour.values()]
    entropy = total(-share * ln(share) for share in shares if share > 0.0)
    return min(entropy / ln(policy.window), 1.0)


def _judge_entropy(excess: float, policy: Policy) -> tuple[float, list[str]]:
    """The temporal factor (§3.1) and any alarm, for an entropy `excess` above the optimum."""
    # In grains, so that an entropy typed exactly on a threshold is on it.
    if excess < 0:
        collapsed = grains(-excess) >= grains(_COLLAPSED_BELOW)
        return exp(policy.collapse_rate * excess), ["collapsed"] if collapsed else []
    erratic = grains(excess) >= grains(_ERRATIC_ABOVE)
    return exp(-policy.volatile_rate * excess), ["erratic"] if erratic else []
