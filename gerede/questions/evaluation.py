"""Cross-validates a case type, in two passes over its resolved cases: to learn, then to judge.

No case is kept between the passes, so memory follows the number of sources and not of rows.
"""

from collections.abc import Callable

from gerede.index.index import KIND_TERMS
from gerede.model.agents import Dossier
from gerede.model.evaluation import Scoreboard, Training, Trial
from gerede.model.trust import weight
from gerede.questions import answers
from gerede.records.kinds import Record, Resolution
from gerede.records.subjects import case_subject
from gerede.replies import Evaluation
from gerede.views.scoring import case_sides
from gerede.views.views import Views
from gerede.work import Work


def evaluate(views: Views, type: str) -> Work[Evaluation]:
    slots = (yield from answers.defined(views, type)).slots
    boards = {name: Scoreboard(it.sharpness) for name, it in slots.items() if it.mode == "fused"}
    cases = yield from _resolved_cases(views, type)
    training = Training()
    for case in cases:
        for trial in (yield from _trials(views, type, case)):
            training.add(trial)
        yield
    weigh = _weigher(views, training)
    for case in cases:
        for trial in (yield from _trials(views, type, case)):
            # The type may have gained a slot meanwhile, or have had it as an estimate.
            if (board := boards.get(trial.slot)) and trial.accepted:
                weights = yield from weigh(trial)
                board.add({it: trial.stances[it] for it in weights}, weights, trial.accepted)
            yield
        yield
    return Evaluation(type, {name: board.answer() for name, board in boards.items()})


def _resolved_cases(views: Views, type: str) -> Work[list[str]]:
    cases: set[str] = set()

    def collect(records: list[Record]) -> None:
        for record in records:
            if isinstance(record, Resolution) and record.type == type and record.case:
                cases.add(record.case)

    yield from views.index.scan(KIND_TERMS[Resolution], views.lens, collect)
    return sorted(cases)


def _trials(views: Views, type: str, case: str) -> Work[list[Trial]]:
    sides = yield from case_sides(views.index, views.folds, case_subject(type, case))
    return [Trial.of(case, slot, it) for slot, it in sides.items()]


def _weigher(views: Views, training: Training) -> Callable[[Trial], Work[dict[str, float]]]:
    """Weighs a trial's sources as if its part had never been resolved, leaving out the muted."""
    known: dict[tuple[str, int], float | None] = {}

    def weigh(trial: Trial) -> Work[dict[str, float]]:
        for source in trial.stances:
            if (source, trial.part) not in known:
                known[source, trial.part] = yield from _weight(views, training, source, trial.part)
                yield
        return {it: found for it in trial.stances if (found := known[it, trial.part]) is not None}

    return weigh


def _weight(views: Views, training: Training, source: str, held_out: int) -> Work[float | None]:
    coherence, _, muted = yield from views.trust.conduct(source)
    if muted:
        return None
    policy = yield from views.folds.policy()
    start = (yield from views.folds.of(Dossier, source)).start
    rating = training.rating(source, held_out, start, policy.tau)
    return weight(rating, coherence, muted, policy)
