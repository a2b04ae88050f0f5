"""Other ways to settle a set's items. Each gives its accuracy on the hidden ones."""

from collections import Counter
from statistics import mean, multimode

from bench.sets import Crowd, matched

KIT = ("Dawid-Skene", "Dawid-Skene, a fifth", "MACE", "GLAD")
# crowd-kit weighs every label for every answer, which rules out free text.
_MAX_LABELS = 100


def vote(crowd: Crowd) -> float:
    """A tie earns what drawing lots would."""
    stances = crowd.stances()

    def earned(item: str) -> float:
        leaders = multimode(map(matched, stances.get(item, {}).values()))
        accepted = set(map(matched, crowd.truths[item]))
        return len(accepted.intersection(leaders)) / max(1, len(leaders))

    return mean(map(earned, crowd.hidden()))


def best_source(crowd: Crowd) -> float:
    """Chosen with hindsight. An item that it did not answer counts as wrong."""
    stances, hidden = crowd.stances(), crowd.hidden()
    said = ((item, *it) for item in hidden for it in stances.get(item, {}).items())
    right = Counter(source for item, source, value in said if crowd.is_right(item, value))
    return max(right.values()) / len(hidden)


def kit(crowd: Crowd, method: str) -> float | None:
    """Only Dawid-Skene can use truths. MACE and GLAD are cut short: in full they are very slow."""
    # Imported here, so that everything else runs without crowd-kit.
    import pandas as pd
    from crowdkit.aggregation import GLAD, MACE, DawidSkene

    rows = [(item, *it) for item, said in crowd.stances().items() for it in said.items()]
    table = pd.DataFrame(rows, columns=["task", "worker", "label"])
    if table["label"].nunique() > _MAX_LABELS:
        return None
    if method == "MACE":
        model = MACE(n_restarts=1).fit(table)
    elif method == "GLAD":
        model = GLAD(n_iter=5, m_step_max_iter=5).fit(table)
    else:
        truths = pd.Series({item: crowd.truths[item][0] for item in crowd.known()})
        model = DawidSkene().fit(table, None if method == "Dawid-Skene" else truths)
    return crowd.accuracy(model.labels_.to_dict())
