"""Each agent's weight, kept until something that it depends on changes."""

from collections.abc import Collection
from typing import NamedTuple

from gerede.exact import total
from gerede.index.versions import Kept
from gerede.model import trust
from gerede.model.agents import Dossier, Restraints
from gerede.model.ratings import Rated, surprise
from gerede.model.runs import Journal, Run, Verdict, judge_agent, judge_run
from gerede.records.ids import nearest_second
from gerede.records.values import veil
from gerede.replies import Coherence, Derivation, RatingAnswer, ShownRating, TrustAnswer
from gerede.views.folds import Folds
from gerede.views.ratings import Ratings
from gerede.work import Work

_MAX_CACHED_AGENTS = 50_000
# These are larger than a weight, and only an agent's own answer needs one again.
_MAX_CACHED_CONDUCTS = 10_000
_AGENTS_PER_STEP = 256


class Conduct(NamedTuple):
    coherence: Coherence
    alarms: list[str]
    muted: bool


class Trust:
    def __init__(self, folds: Folds, ratings: Ratings) -> None:
        self._folds = folds
        self.ratings = ratings
        self._conduct: Kept[Conduct] = Kept(folds.versions, _MAX_CACHED_CONDUCTS, is_swept=True)
        self._weights: Kept[float] = Kept(folds.versions, _MAX_CACHED_AGENTS, is_swept=True)
        self._spirals: Kept[bool] = Kept(folds.versions, _MAX_CACHED_AGENTS, is_swept=True)

    def weights(self, agents: Collection[str]) -> Work[dict[str, float]]:
        if not (agents := sorted(agents)):
            return {}
        yield from self.ratings.settle(agents)
        weights = {}
        for count, agent in enumerate(agents, 1):
            if (weight := self._weights.get(agent)) is None:
                weight = yield from self._weights.make(agent, self._weigh(agent))
                yield
            elif count % _AGENTS_PER_STEP == 0:
                yield
            weights[agent] = weight
        return weights

    def conduct(self, agent: str) -> Work[Conduct]:
        return self._conduct.get(agent) or (
            yield from self._conduct.make(agent, self._assess(agent))
        )

    def is_muted(self, agent: str) -> Work[bool]:
        return (yield from self._folds.of(Restraints, veil(agent))).muted

    def verdict(self, agent: str, run: str) -> Work[Verdict]:
        """How a run stands after its latest step."""
        policy = yield from self._folds.policy()
        dossier = yield from self._folds.of(Dossier, agent)
        return judge_run((yield from self._folds.of(Run, agent, run)), dossier, policy)

    def answer(self, agent: str) -> Work[TrustAnswer]:
        yield from self.ratings.settle((agent,))
        rated = yield from self.ratings.current(agent)
        if (spirals := rated.outcomes and self._spirals.get(agent)) is None:
            spirals = yield from self._spirals.make(agent, self._spirals_down(agent))
        answer = yield from self.answer_by(agent, rated)
        if spirals:
            answer.alarms = sorted([*answer.alarms, trust.DEATH_SPIRAL])
        return answer

    def answer_by(self, agent: str, rated: Rated) -> Work[TrustAnswer]:
        """The answer, had its outcomes come to this."""
        policy = yield from self._folds.policy()
        coherence, alarms, muted = yield from self.conduct(agent)
        weight = trust.weight(rated, coherence, muted, policy)
        shown = RatingAnswer(*rated.rating.shown(), rated.outcomes)
        return TrustAnswer(agent, weight, muted, alarms, shown, rated.rating.projected(), coherence)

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
            start=nearest_second(period.number * period_seconds * 1000),
            prior=ShownRating(*period.prior.shown()),
            outcomes=period.outcomes,
            score=total(game.score for game in period.games),
            variance=seen.variance,
            delta=seen.delta,
            posterior=ShownRating(*period.posterior.shown()),
            opinion=period.posterior.projected(),
            spike=self.ratings.periods.spike(agent, period, tau) != 0,
        )

    def _assess(self, agent: str) -> Work[Conduct]:
        policy = yield from self._folds.policy()
        dossier = yield from self._folds.of(Dossier, agent)
        runs: dict[str, Verdict] = {}
        while True:
            journal = yield from self._folds.of(Journal, agent)
            if not (unjudged := sorted(journal.shares().keys() - runs.keys())):
                break
            for run in unjudged:
                runs[run] = yield from self.verdict(agent, run)
        coherence, alarms, _ = judge_agent(journal, runs, dossier, policy)
        return Conduct(coherence, alarms, (yield from self.is_muted(agent)))

    def _weigh(self, agent: str) -> Work[float]:
        policy = yield from self._folds.policy()
        conduct = yield from self.conduct(agent)
        rated = yield from self.ratings.current(agent)
        return trust.weight(rated, conduct.coherence, conduct.muted, policy)

    def _spirals_down(self, agent: str) -> Work[bool]:
        yield from self.ratings.current(agent)
        return self.ratings.periods.spirals_down(agent, self.ratings.basis[1])
