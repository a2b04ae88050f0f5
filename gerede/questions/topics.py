"""An agent's trust within one topic: as if only those games had been played, in one period."""

from collections import Counter

from gerede.exact import GRAIN, grains
from gerede.model.cases import CaseFile
from gerede.model.claims import Claim
from gerede.model.ratings import REFERENCE, Games, Rated, rate
from gerede.model.topics import topic_of
from gerede.records.kinds import Outcome, Record, Row, Statement
from gerede.records.subjects import PLAYER, SOURCE, subject
from gerede.replies import TrustAnswer
from gerede.views.scoring import score
from gerede.views.views import Views
from gerede.work import Work


def trust(views: Views, agent: str, topic: str | None) -> Work[TrustAnswer]:
    return views.trust.answer(agent) if topic is None else _in_topic(views, agent, topic)


def _in_topic(views: Views, agent: str, topic: str) -> Work[TrustAnswer]:
    # By opponent, in grains.
    played, earned = Counter[str](), Counter[str]()
    outcomes, spoken = 0, set[str]()

    def play(opponent: str | None, won: int, strength: int = GRAIN) -> None:
        nonlocal outcomes
        outcomes += 1
        played[opponent or ""] += strength
        earned[opponent or ""] += won

    def take_outcomes(records: list[Record]) -> None:
        for it in records:
            if isinstance(it, Outcome) and it.topic == topic:
                if it.agent == agent:
                    play(it.opponent, grains(it.score))
                else:
                    play(it.agent, GRAIN - grains(it.score))

    def take_words(records: list[Record]) -> None:
        spoken.update(it.subjects()[0] for it in records if isinstance(it, Statement | Row))

    yield from views.index.scan(subject(PLAYER, agent), views.lens, take_outcomes)
    # A side that it has taken back may still be scored.
    yield from views.index.scan(subject(SOURCE, agent), views.lens.history(), take_words)
    for about in sorted(spoken):
        fold = yield from views.folds.at(about)
        if isinstance(fold, Claim | CaseFile) and topic_of(fold.topics) == topic:
            for scored in (yield from score(views.index, views.folds, about)):
                if agent in scored.scores:
                    play(None, *scored.scores[agent])
        yield
    ratings, games = views.trust.ratings, []
    for opponent in sorted(played):
        rating = (yield from ratings.current(opponent)).rating if opponent else REFERENCE
        games.append(Games(rating, played[opponent] / GRAIN, earned[opponent] / GRAIN))
    start, tau = (yield from ratings.current(agent)).start, (yield from views.folds.policy()).tau
    rating = rate(start, games, tau) if games else start
    rated = Rated(rating, start, outcomes, played.total() / GRAIN)
    return (yield from views.trust.answer_by(agent, rated))
