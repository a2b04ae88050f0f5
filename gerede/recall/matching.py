"""How relevant parts are to a question.

Lists of keys, by word and by vector, give a rough score and a few *seeds*. Those and their
neighbours are then scored in full: by BM25, in which a word that only a neighbour has still counts
in part, since a reply seldom repeats what it replies to.
"""

from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gerede.model.wording import HEADING
from gerede.recall.standing import DISTRUSTED, lift
from gerede.recall.vectors import Floats, Keys, Vectors
from gerede.views.passages import (
    MAX_GIST,
    MAX_SOURCE,
    PART_SHIFT,
    SEQ_SHIFT,
    SOURCE_SHIFT,
    WHOLE,
    Part,
    quoted,
)
from gerede.views.views import Views
from gerede.work import Work

# BM25. Parts are short, and a word said twice says little more.
_K1, _B, _USUAL_LENGTH = 0.5, 0.1, 30
# What a neighbour's word counts for, by how many places before this one it comes.
_CREDIT = {1: 0.75, 2: 0.6, -1: 0.55, -2: 0.45}
_REACH = max(_CREDIT)
# Distrusted memories are stepped over, so more are fetched if there are any.
_FAR_REACH = 4 * _REACH
_HEADING_LIFT = 1.3
# The part of meaning beside that of words, and the cosine that unrelated texts reach.
_MEANING, _UNRELATED = 0.9, 0.25
# With no word in common, a part has to come this close.
_CLOSE = 0.3

_MAX_WORDS = 24
# The rarest words are looked up in full: for at least the first many keys, and up to the second.
_FEWEST_KEYS, _MOST_KEYS = 2000, 20_000
# A list is cut to its latest keys.
_LONGEST_LIST = 60_000
_KEYS_PER_STEP = 10_000
# Of the commoner words, so many are looked for beside the rare ones.
_MOST_COMMON = 4
_MOST_WEIGHED = 200
_MOST_NEAR = 4096
_SEEDS_PER_STEP = 128
# Among seeds, each further one with the same words and gist counts for this much less.
_COPY_SHARE = 0.85


class Cue(NamedTuple):
    words: list[str]
    # Each part must have these.
    marks: list[str]
    since_ms: int | None = None
    meaning: tuple[Vectors, Floats] | None = None


class Match(NamedTuple):
    part: Part
    relevance: float
    # What its author's word is worth, until more is known.
    lift: float


class Matcher:
    def __init__(self, views: Views, cue: Cue) -> None:
        self._views = views
        self._passages = views.passages
        self._cue = cue
        self._low = 0 if cue.since_ms is None else self._passages.first_since(cue.since_ms)
        self._high = self._passages.end
        # By word, the rarest first.
        self._frequencies: dict[str, int] = {}
        # By author's number.
        self._weights: dict[int, float] = {}
        self._vote = 0.0
        # Keys with their rough scores: by words, and by meaning.
        self._lists: list[tuple[Keys, Floats]] = []

    def look_up(self) -> Work[int]:
        """Returns how many parts there are to choose from."""
        for word in self._cue.words:
            if frequency := self._passages.frequency(word):
                self._frequencies[word] = frequency
            yield
        rarest = sorted(self._frequencies.items(), key=lambda it: it[1])[:_MAX_WORDS]
        self._frequencies, self._vote = (
            dict(rarest),
            (yield from self._views.folds.policy()).vote_belief,
        )
        self._lists.append((yield from self._by_words()))
        if self._cue.meaning:
            self._lists.append((yield from self._by_meaning(*self._cue.meaning)))
        for keys, scores in self._lists:
            best = np.zeros(MAX_SOURCE + 1, np.float32)
            np.maximum.at(best, _authors(keys), scores)
            found = best.nonzero()[0]
            yield from self._weigh(found[np.argsort(-best[found])[:_MOST_WEIGHED]].tolist())
        return max(len(keys) for keys, _ in self._lists)

    def matches(self, count: int) -> Work[list[Match]]:
        """Around so many seeds from each list."""
        seeds = sorted({key for it in self._lists for key in self._seeds(*it, count)})
        reach = _FAR_REACH if min(self._weights.values(), default=1.0) < DISTRUSTED else _REACH
        pool: dict[int, Part] = {}
        for start in range(0, len(seeds), _SEEDS_PER_STEP):
            yield
            found = self._passages.around(seeds[start : start + _SEEDS_PER_STEP], reach)
            pool.update((it.key, it) for it in found)
        if not (parts := [pool[key] for key in sorted(pool)]):
            return []
        keys = np.array([it.key for it in parts])
        yield from self._weigh(np.unique(_authors(keys)).tolist())
        weights = self._by_author(self._weights, 0.5)[_authors(keys)]
        seqs = (keys >> SEQ_SHIFT).tolist()
        if hidden := self._views.index.register.hidden(seqs, self._views.lens):
            weights[[seq in hidden for seq in seqs]] = 0.0
        relevance = self._relevance(parts, keys, weights).tolist()
        lifts = self._lifts()[_authors(keys)].tolist()
        found_all = map(Match, parts, relevance, lifts)
        return [it for it in found_all if it.relevance and self._passes(it.part)]

    def _passes(self, part: Part) -> bool:
        _, marks, since_ms, _ = self._cue
        is_recent = since_ms is None or part.at_ms >= since_ms
        return is_recent and (not marks or all(f" {it} " in part.words for it in marks))

    def _rarity(self, word: str) -> float:
        frequency = self._frequencies[word]
        return log(1 + (max(self._passages.count - frequency, 0) + 0.5) / (frequency + 0.5))

    def _by_words(self) -> Work[tuple[Keys, Floats]]:
        """Common words count only where there is a rare one too, which keeps the lists short."""
        rare, total = [], 0
        for word, frequency in self._frequencies.items():
            if total < _FEWEST_KEYS or total + frequency <= _MOST_KEYS or self._cue.marks:
                rare.append(word)
                total += frequency
        lists = {}
        for word in rare:
            lists[word] = yield from self._keys([quoted([word], "OR")])
        for word in list(self._frequencies)[len(rare) :][:_MOST_COMMON]:
            lists[word] = yield from self._keys([quoted([word], "OR"), quoted(rare, "OR")])
        keys, places = np.unique(_joined(list(lists.values())), return_inverse=True)
        rarities = np.repeat([*map(self._rarity, lists)], [*map(len, lists.values())])
        return keys, np.bincount(places, rarities).astype(np.float32)

    def _keys(self, conditions: list[str]) -> Work[Keys]:
        match = " AND ".join([*conditions, *(quoted([it], "OR") for it in self._cue.marks)])
        pages, high = [], self._high
        for _ in range(_LONGEST_LIST // _KEYS_PER_STEP):
            spelt = self._passages.keys(match, self._low, high, _KEYS_PER_STEP)
            pages.append(page := np.fromstring(spelt, np.int64, sep=","))
            if len(page) < _KEYS_PER_STEP:
                break
            high = int(page[-1])
            yield
        keys = _joined(pages)
        found: Keys = keys[keys >> PART_SHIFT & WHOLE != WHOLE]
        return found

    def _by_meaning(self, vectors: Vectors, query: Floats) -> Work[tuple[Keys, Floats]]:
        keys, scores = yield from vectors.roughly(query)
        wanted = (scores > 0) & (keys >= self._low)
        if self._cue.marks:
            wanted &= np.isin(keys, (yield from self._keys([])))
        keys, scores = keys[wanted], scores[wanted]
        nearest = _best(scores, _MOST_NEAR)
        return keys[nearest], scores[nearest]

    def _weigh(self, numbers: list[int]) -> Work[None]:
        names = {self._passages.authors[it]: it for it in numbers if it and it not in self._weights}
        for name, weight in (yield from self._views.trust.weights(names)).items():
            self._weights[names[name]] = weight

    def _by_author(self, values: dict[int, float], default: float) -> Floats:
        table = np.full(len(self._passages.authors), default, np.float32)
        table[list(values)] = list(values.values())
        return table

    def _lifts(self) -> Floats:
        lifts = {it: weight and lift(weight * self._vote) for it, weight in self._weights.items()}
        return self._by_author(lifts, 1.0)

    def _seeds(self, keys: Keys, scores: Floats, count: int) -> list[int]:
        if len(keys) <= count:
            return keys.tolist()  # type: ignore[no-any-return]
        lifted = scores * self._lifts()[_authors(keys)]
        # Equals in score and gist come together, the latest first.
        groups = lifted.view(np.int32).astype(np.int64) << 8 | keys & MAX_GIST
        ordered = np.sort(groups << 24 | np.arange(len(keys)))[::-1]
        order, places = ordered & (1 << 24) - 1, np.arange(len(keys))
        is_first = np.diff(ordered >> 24, prepend=-1) != 0
        copies = places - np.maximum.accumulate(places * is_first)
        thinned = lifted[order] * np.float32(_COPY_SHARE) ** np.minimum(
            copies, 50, dtype=np.float32
        )
        # A few are taken whoever wrote them, as others may have backed what their author said.
        chosen = [order[_best(thinned, count)], _best(scores, count // 8)]
        return keys[np.concatenate(chosen)].tolist()  # type: ignore[no-any-return]

    def _relevance(self, parts: list[Part], keys: Keys, weights: Floats) -> Floats:
        texts, words = [it.words for it in parts], [f" {it} " for it in self._frequencies]
        counts = np.array([[text.count(it) for text in texts] for it in words], np.float32)
        counts = counts.reshape(len(words), len(texts))
        lengths = np.array([text.count(" ") for text in texts], np.float32)
        rarities = np.array([*map(self._rarity, self._frequencies)], np.float32)[:, None]
        scores = rarities * counts / (counts + _K1 * (1 - _B + _B * lengths / _USUAL_LENGTH))
        is_found = counts.any(axis=0)
        if self._cue.meaning:
            cosines = self._cue.meaning[0].cosines(self._cue.meaning[1], keys)
            is_found |= cosines >= _CLOSE
            scores = np.vstack([scores, np.fmax(cosines - _UNRELATED, 0)])
        scores *= weights > 0
        credited = _credited(scores, np.array([it.place for it in parts]), weights >= DISTRUSTED)
        relevance = _scaled(credited[: len(words)].sum(axis=0))
        if self._cue.meaning:
            # One that the model has yet to read is taken to be as close as its words are.
            relevance += _MEANING * np.where(np.isnan(cosines), relevance, _scaled(credited[-1]))
        headings = [text[: text.find(HEADING) + 1] for text in texts]
        named = {it for it in set(headings) if any(word in it for word in words)}
        relevance[[it in named for it in headings]] *= _HEADING_LIFT
        found: Floats = relevance * (is_found & (weights > 0))
        return found


def _credited(scores: Floats, places: Keys, is_trusted: NDArray[np.bool_]) -> Floats:
    """Each part's score for each word, or a neighbour's if that is worth more."""
    order = np.argsort(places)
    lenders = order[(is_trusted & (places > 0))[order]]
    # Those in between count as if they were not there.
    closed = (places[order] - np.cumsum(~is_trusted[order]))[(is_trusted & (places > 0))[order]]
    credited = scores.copy()
    for distance, share in _CREDIT.items() if len(lenders) else ():
        other = closed.searchsorted(closed - distance).clip(max=len(closed) - 1)
        lent = scores[:, lenders[other]] * (share * (closed[other] == closed - distance))
        credited[:, lenders] = np.maximum(credited[:, lenders], lent)
    return credited


def _authors(keys: Keys) -> Keys:
    return keys >> SOURCE_SHIFT & MAX_SOURCE


def _best(scores: Floats, count: int) -> NDArray[np.intp]:
    """The places of the highest, in ascending order. Of equals, the first are taken."""
    if len(scores) <= count:
        return np.arange(len(scores))
    least = np.partition(scores, -count)[-count]
    above = np.flatnonzero(scores > least)
    return np.union1d(above, np.flatnonzero(scores == least)[: count - len(above)])


def _joined(lists: list[Keys]) -> Keys:
    return np.concatenate([np.zeros(0, np.int64), *lists])


def _scaled(scores: Floats) -> Floats:
    scaled: Floats = scores / (scores.max() or 1)
    return scaled
