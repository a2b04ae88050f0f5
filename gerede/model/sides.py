"""The sides that sources take in one slot of one case, and what a truth makes of them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gerede.exact import GRAIN
from gerede.model import estimates
from gerede.model.aliases import Thesaurus, alike
from gerede.model.games import Score, scored
from gerede.model.slots import CLEARED, Stance, meaning
from gerede.model.verdicts import Verdict
from gerede.records.kinds import Slot


class Sides(NamedTuple):
    slot: Slot
    stances: Mapping[str, Stance]
    verdict: Verdict | None
    thesauri: Sequence[Thesaurus] = ()

    def taken(self) -> dict[str, Stance]:
        """The stances that back a value. Those that aliases join have one meaning."""
        taken = {source: it for source, it in self.stances.items() if it.value != CLEARED}
        if not self.thesauri:
            return taken
        joined: dict[str, str] = {}
        for stance in taken.values():
            if stance.meaning not in joined:
                group = alike([stance.meaning], self.thesauri)
                joined |= dict.fromkeys(group, min(group))
        return {source: it._replace(meaning=joined[it.meaning]) for source, it in taken.items()}

    def accepted(self, without: str = "") -> set[str]:
        """The meanings that count as right."""
        truths = (self.verdict.truth, *self.verdict.also) if self.verdict else ()
        meanings = (meaning(self.slot, truth) for truth in truths)
        return alike(filter(None, meanings), self.thesauri, without)

    def judged(self) -> dict[str, Stance]:
        """The resolver is left out: it would be judged by its own word."""
        assert self.verdict
        return {
            source: it
            for source, it in self.stances.items()
            if source != self.verdict.resolver and it.value != CLEARED and it.evidence
        }

    def examples(self) -> dict[str, Stance]:
        """The stances to learn from. One that is right only by its own alias is none."""
        if not self.verdict:
            return self.taken()
        taken, judges = self.taken(), {it for each in self.thesauri for it in each.judges}
        return {
            source: taken[source]
            for source, it in self.judged().items()
            if source not in judges
            or (it.meaning in self.accepted()) == (it.meaning in self.accepted(source))
        }

    def with_stances(self, other: "Sides") -> "Sides":
        """These sides, with the stances and the verdict that another definition has read."""
        stances = other.stances
        if other.slot != self.slot:
            stances = {
                source: it._replace(meaning=found)
                for source, it in stances.items()
                if (found := meaning(self.slot, it.value))
            }
        return self._replace(stances=stances, verdict=other.verdict)

    def scores(self) -> dict[str, Score]:
        assert self.verdict
        stances, scores = self.judged(), {}
        if self.slot.mode == "estimate":
            shares = estimates.scores(stances, self.verdict.truth, self.slot.tolerated)
        else:
            accepted = self.accepted()
            shares = {source: GRAIN * (it.meaning in accepted) for source, it in stances.items()}
            # No judge is right by its own alias.
            for judge in {it for each in self.thesauri for it in each.judges if shares.get(it)}:
                shares[judge] = GRAIN * (stances[judge].meaning in self.accepted(judge))
        for source, share in shares.items():
            strength = scored(stances[source].evidence, 0).strength
            scores[source] = Score(strength * share // GRAIN, strength)
        return scores
