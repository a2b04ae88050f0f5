"""Each agent's weight, kept until something that it depends on changes."""

from collections.abc import Collection
from typing import NamedTuple

import apsw

from gerede.exact import total
from gerede.model import trust
from gerede.model.coherence import Coherence, assess
from gerede.model.ratings import surprise
from gerede.model.trust import Derivation, RatingAnswer, ShownRating, TrustAnswer
from gerede.records.ids import spell_time
from gerede.records.kinds import Entry, Mute, PolicyChange, Profile
from gerede.records.subjects import AGENT, JOURNAL, name_of
from gerede.store.files import Files
from gerede.store.index import Change, Index
from gerede.store.ratings import Ratings
from gerede.store.standing import Lens
from gerede.store.work import Work

_MAX_CACHED_AGENTS = 50_000
_AGENTS_PER_STEP = 256


class Conduct(NamedTuple):
    coherence: Coherence
    alarms: list[str]
    muted: bool


class Trust:
    def __init__(self, db: apsw.Connection, index: Index, files: Files, lens: Lens) -> None:
        self._files = files
        self._conduct: dict[str, Conduct] = {}
        self._weights: dict[str, float] = {}
        self._spirals: dict[str, bool] = {}
        self._revision = 0
        # For a cache of answers, which empties these: whose trust has been asked for, and whose
        # has changed. None stands for everyone.
        self.consulted: set[str] = set()
        self.moved: set[str | None] = {None}
        self.ratings = Ratings(db, index, files, lens, self._forget_rating)

    def apply(self, change: Change) -> bool:
        """True if any weight may have changed."""
        rated = self.ratings.apply(change)
        if change.kinds.isdisjoint((Entry, Mute, Profile, PolicyChange)):
            return rated
        self._revision += 1
        if PolicyChange in change.kinds:
            self._forget_all()
        for subject in change.touched:
            if subject[0] in (AGENT, JOURNAL):
                self._conduct.pop(agent := name_of(subject), None)
                self._weights.pop(agent, None)
                self.moved.add(agent)
        return True

    def weights(self, agents: Collection[str]) -> Work[dict[str, float]]:
        agents = list(agents)
        if not agents:
            return {}
        self.consulted.update(agents)
        yield from self.ratings.settle(agents)
        cached = self._weights
        weights = {agent: cached[agent] for agent in agents if agent in cached}
        if len(weights) < len(agents):
            missing = sorted(agent for agent in agents if agent not in weights)
            for start in range(0, len(missing), _AGENTS_PER_STEP):
                if start:
                    yield
                weights |= yield from self._weigh(missing[start : start + _AGENTS_PER_STEP])
        return weights

    def conduct(self, agent: str) -> Work[Conduct]:
        self.consulted.add(agent)
        if conduct := self._conduct.get(agent):
            return conduct
        revision = self._revision
        policy = yield from self._files.policy()
        dossier = yield from self._files.dossier(agent)
        journal = yield from self._files.journal(agent)
        coherence, alarms = assess(
            journal.window, journal.records, dossier.directives, dossier.complexity, policy
        )
        conduct = Conduct(coherence, alarms, dossier.muted)
        if revision == self._revision:
            if len(self._conduct) >= _MAX_CACHED_AGENTS:
                self._forget_all()
            self._conduct[agent] = conduct
        return conduct

    def answer(self, agent: str) -> Work[TrustAnswer]:
        policy = yield from self._files.policy()
        coherence, alarms, muted = yield from self.conduct(agent)
        yield from self.ratings.settle((agent,))
        rating, _, outcomes, _ = rated = self.ratings.periods.current(agent)
        if outcomes and self._spirals_down(agent):
            alarms = sorted([*alarms, trust.DEATH_SPIRAL])
        opinion = rating.projected()
        weight = trust.weight(rated, coherence, muted, policy)
        shown = RatingAnswer(*rating.shown(), outcomes)
        return TrustAnswer(agent, weight, muted, alarms, shown, opinion, coherence)

    def derivation(self, agent: str, before: int) -> Work[Derivation | None]:
        """The agent's last rated period before the given one."""
        yield from self.ratings.settle((agent,))
        period_seconds, tau = self.ratings.basis
        period = next(self.ratings.periods.history(agent, before), None)
        if period is None:
            return None
        seen = surprise(period.prior, period.games)
        return Derivation(
            period=period.number,
            start=spell_time(period.number * period_seconds * 1000),
            prior=ShownRating(*period.prior.shown()),
            outcomes=period.outcomes,
            score=total(game.score for game in period.games),
            variance=seen.variance,
            delta=seen.delta,
            posterior=ShownRating(*period.posterior.shown()),
            opinion=period.posterior.projected(),
            spike=self.ratings.periods.spike(agent, period, tau) != 0,
        )

    def _weigh(self, agents: list[str]) -> Work[dict[str, float]]:
        conducts = {}
        for agent in agents:
            if agent not in self._conduct:
                yield
            conducts[agent] = yield from self.conduct(agent)
        policy = yield from self._files.policy()
        yield from self.ratings.settle(agents)
        weights = {}
        for agent, conduct in conducts.items():
            rated = self.ratings.periods.current(agent)
            weights[agent] = trust.weight(rated, conduct.coherence, conduct.muted, policy)
            if self._conduct.get(agent) is conduct:
                self._weights[agent] = weights[agent]
        return weights

    def _spirals_down(self, agent: str) -> bool:
        periods, tau = self.ratings.periods, self.ratings.basis[1]
        if agent not in self._spirals:
            self._spirals[agent] = periods.spirals_down(agent, tau)
        return self._spirals[agent]

    def _forget_rating(self, agent: str | None) -> None:
        self.moved.add(agent)
        if agent is None:
            self._weights.clear()
            self._spirals.clear()
        else:
            self._weights.pop(agent, None)
            self._spirals.pop(agent, None)

    def _forget_all(self) -> None:
        self._conduct.clear()
        self._forget_rating(None)
