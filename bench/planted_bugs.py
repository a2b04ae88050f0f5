"""How soon the simulator catches bugs that are patched into the core: python bench/planted_bugs.py

The same seeds must pass without a bug, or a failure here would mean nothing.
"""

import argparse
from collections import Counter
from unittest.mock import ANY, patch

from gerede.gossip import reconcile
from gerede.simulator.run import simulate
from gerede.store.courier import Courier
from gerede.store.draft import Draft
from gerede.store.folds import Folds
from gerede.store.log import Log
from gerede.store.spans import Spans
from gerede.store.standing import Standing


def count_a_duplicate():
    """A write that was retried on another node counts twice"""
    return patch.object(Standing, "_retries", lambda self, record: [record.id])


def acknowledge_early():
    """A write is acknowledged at once, and committed with the next"""
    start, stage = Log.__init__, Log.stage

    def start_with_one_connection(self, *arguments):
        start(self, *arguments)
        self._reader.close()
        self._reader, self._spans = self._writer, Spans(self._writer)

    def commit_then_stage(self, *arguments):
        if self._writer.in_transaction:
            self._writer.execute("COMMIT")
        return stage(self, *arguments)

    return patch.multiple(
        Log, __init__=start_with_one_connection, stage=commit_then_stage, commit=lambda self: None
    )


def skip_a_range():
    """Reconciliation skips the last range of a split"""
    ranges = reconcile._ranges

    def all_but_last(split):
        found = list(ranges(split))
        return found[:-1] or found

    return patch.object(reconcile, "_ranges", all_but_last)


def trust_the_clock():
    """A new id is not raised above ids from a clock that is far ahead"""
    return patch.object(Draft, "_raise_above_subjects", lambda self, record: iter(()))


def deliver_anywhere():
    """A node delivers to agents who listen at other nodes"""
    start = Courier.__init__
    return patch.object(Courier, "__init__", lambda self, db, views, _: start(self, db, views, ANY))


def keep_a_stale_memo():
    """A stored memo outlives the retraction of a record in it"""
    apply = Folds.apply

    def apply_and_restore(self, change):
        memos = self._db.execute("SELECT * FROM memo").fetchall()
        lost = apply(self, change)
        self._db.executemany("INSERT OR IGNORE INTO memo VALUES (?, ?, ?, ?)", memos)
        return lost

    return patch.object(Folds, "apply", apply_and_restore)


def mark_before_storing():
    """The blocks of a failed commit stay in the fingerprints"""
    return patch.object(Log, "abandon", lambda self: self._writer.execute("ROLLBACK"))


BUGS = (
    count_a_duplicate,
    acknowledge_early,
    skip_a_range,
    trust_the_clock,
    deliver_anywhere,
    keep_a_stale_memo,
    mark_before_storing,
)


def catches(bug, seeds):
    """Each seed that fails with the bug in place, and the invariant that it breaks."""
    for seed in seeds:
        with bug():
            failure = simulate(seed).failure
        if failure:
            yield seed, failure.invariant


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=50)
    seeds = range(1, parser.parse_args().seeds + 1)
    if failing := [seed for seed in seeds if simulate(seed).failure]:
        raise SystemExit(f"these seeds fail without a planted bug: {failing}")
    print(f"| Planted bug | First caught by seed | Of {len(seeds)} seeds | Mostly as |")
    print("|---|--:|--:|---|")
    for bug in BUGS:
        found = dict(catches(bug, seeds))
        invariant = Counter(found.values()).most_common(1)[0][0] if found else "-"
        first = min(found, default="never")
        print(f"| {bug.__doc__} | {first} | {len(found)} | `{invariant}` |", flush=True)


if __name__ == "__main__":
    main()
