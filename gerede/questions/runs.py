"""Runs, their steps, and an agent's coherence step by step."""

from operator import attrgetter

from msgspec import UNSET

from gerede.errors import NotFound
from gerede.model.agents import Dossier
from gerede.model.limits import MAX_LISTED, shortened
from gerede.model.loops import REACH, repeated_step
from gerede.model.repetition import repeats
from gerede.model.runs import Journal, Run, Runs, Verdict, judge_agent, judge_run
from gerede.questions.history import by_id
from gerede.questions.lists import paginate
from gerede.questions.queries import Paged, RunsQuery, StepsQuery, cursor
from gerede.records.ids import NEVER
from gerede.records.kinds import Entry
from gerede.records.subjects import JOURNAL, RUNS, name_of, subject
from gerede.replies import CoherenceStep, Listing, RunAnswer, RunLoop, RunStep
from gerede.views.timelines import Episode, Replay, Timeline
from gerede.views.views import Views
from gerede.work import Work

_MAX_LOOPS = 20


def runs(views: Views, page: RunsQuery, agent: str | None = None) -> Work[Listing[RunAnswer]]:
    before = page.start(str, NEVER)
    keys: list[tuple[str, str, str]] = []
    for name in [agent] if agent else map(name_of, views.index.terms(RUNS)):
        newest_in = (yield from views.folds.of(Runs, name)).newest_in
        keys += [(id, name, run) for run, id in newest_in.items() if id < before]
        yield
    keys.sort()

    def answer(key: tuple[str, str, str]) -> Work[RunAnswer | None]:
        found = yield from views.timelines.of(*key[1:])
        if found is None or page.alarm not in (None, *found[1].alarms):
            return None
        return _answer(*key[1:], *found)

    return (yield from paginate(page, reversed(keys), answer, lambda key: key[0]))


def run(views: Views, agent: str, name: str) -> Work[RunAnswer]:
    return _answer(agent, name, *(yield from _timeline(views, agent, name)))


def steps(views: Views, page: StepsQuery, agent: str, name: str) -> Work[Listing[RunStep]]:
    line, replay = yield from _timeline(views, agent, name)
    before = max(0, page.start(int, page.first - 1))
    entries = views.timelines.entries(line.order[before : before + page.limit])
    items = [
        RunStep(
            number,
            it.id,
            it.at,
            it.text,
            it.action,
            it.tool,
            it.error,
            it.poll,
            replay.repeats.get(number),
            number in replay.looped,
            it.args or UNSET,
            it.result or UNSET,
        )
        for number, it in enumerate(entries, before + 1)
    ]
    return Listing(items, cursor(end) if (end := before + len(items)) < len(line.order) else None)


def _timeline(views: Views, agent: str, name: str) -> Work[tuple[Timeline, Replay]]:
    if found := (yield from views.timelines.of(agent, name)):
        return found
    raise NotFound(f"agent {agent!r} has no run {name!r}")


def _answer(agent: str, name: str, line: Timeline, replay: Replay) -> RunAnswer:
    (started, _), _ = line.order[0]
    (latest, _), _ = line.order[-1]
    loops = list(map(_loop, replay.episodes[-_MAX_LOOPS:]))
    alarms, steps = sorted(replay.alarms), len(line.order)
    cut = len(replay.episodes) > _MAX_LOOPS
    return RunAnswer(agent, name, steps, started, latest, alarms, replay.standing, loops, cut)


def _loop(episode: Episode) -> RunLoop:
    steps, tools = sorted(episode.steps), list(episode.tools)
    listed = steps[:MAX_LISTED], tools[:MAX_LISTED]
    return RunLoop(episode.shape, *listed, steps[-1], shortened(steps))


def coherence(views: Views, page: Paged, agent: str) -> Work[Listing[CoherenceStep]]:
    policy = yield from views.folds.policy()
    dossier = yield from views.folds.of(Dossier, agent)
    total = (yield from views.folds.of(Journal, agent)).records
    after, count = page.start(tuple[str, int], ("", total))
    term, limit = subject(JOURNAL, agent), page.limit
    held, more = yield from by_id(views.index, views.lens, [term], after, limit, True)
    entries = [record for _, _, record in held if isinstance(record, Entry)]
    if more:
        # Large ones end a page early.
        limit = len(entries)
        entries += yield from _before(views, term, entries[-1].id, policy.window)
    journal, folds = Journal(policy.window, records=count - len(entries)), dict[str, Run]()
    verdicts, steps = dict[str, Verdict](), []
    for entry in reversed(entries):
        if (name := entry.run or "") not in folds:
            folds[name] = Run(policy.window)
            folds[name].feed([*(yield from _before(views, entry.subjects()[1], entry.id, REACH))])
        journal.feed([entry])
        (fold := folds[name]).feed([entry])
        verdicts[name] = judge_run(fold, dossier, policy)
        state, alarms, _ = judge_agent(journal, verdicts, dossier, policy)
        repeated = bool(repeated_step(fold.tail, fold.records)) or any(repeats(fold.window)[-1:])
        said = entry.text or "", entry.action
        steps.append(CoherenceStep(entry.id, *said, repeated, alarms, state, entry.run, entry.tool))
        yield
    shown = sorted(steps, key=attrgetter("id"), reverse=True)[:limit]
    return Listing(shown, cursor((shown[-1].id, count - len(shown))) if more else None)


def _before(views: Views, term: str, id: str, wanted: int) -> Work[list[Entry]]:
    """The entries under a term that come before an id, newest first."""
    entries: list[Entry] = []
    more = True
    while more and (left := wanted - len(entries)) > 0:
        held, more = yield from by_id(views.index, views.lens, [term], id, left, True)
        entries += [record for _, _, record in held if isinstance(record, Entry)]
        id = entries[-1].id if entries else id
    return entries
