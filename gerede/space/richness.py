"""The richness of entries, measured before their request takes the writer's time."""

from collections.abc import Sequence

from gerede.cache import Cache
from gerede.model.coherence import measure_richness
from gerede.model.runs import Run
from gerede.records.kinds import Entry, Record
from gerede.records.requests import MAX_RECORDS
from gerede.views.views import Views
from gerede.work import Work


class Richness:
    def __init__(self) -> None:
        # By a hash of the window and the decay.
        self._ahead: Cache[int, float | None] = Cache(2 * MAX_RECORDS)

    def measure_ahead(self, records: Sequence[Record], views: Views) -> Work[None]:
        """It guesses each entry's window. A wrong guess costs only the time."""
        policy, windows = (yield from views.folds.policy()), dict[str, list[str]]()
        for it in records:
            if not isinstance(it, Entry) or it.id:
                continue
            if it.tool:
                windows[it.subjects()[1]] = []
                continue
            if (texts := windows.get(run := it.subjects()[1])) is None:
                fold = yield from views.folds.of(Run, it.about, it.run or "")
                texts = [entry.text or "" for entry in fold.window]
            windows[run] = texts = [*texts, it.text or ""][-policy.window :]
            self._ahead.put(hash((policy.decay, *texts)), measure_richness(texts, policy.decay))
            yield

    def measure(self, texts: Sequence[str], decay: float) -> float | None:
        found = self._ahead.peek(key := hash((decay, *texts)))
        self._ahead.pop(key)
        return measure_richness(texts, decay) if found is None else found
