"""How soon the simulator catches bugs patched into the core: python -m bench.planted_bugs

The same seeds must pass without a bug, or a failure here would mean nothing.
"""

import argparse
from unittest.mock import patch

from gerede.gossip import reconcile
from gerede.index.register import Register
from gerede.index.versions import Versions
from gerede.log.log import Log, Place
from gerede.log.spans import Spans
from gerede.records.erasure import Erasures
from gerede.simulator.run import simulate
from gerede.space.draft import Draft
from gerede.space.shelf import Shelf
from gerede.space.writer import Writer
from gerede.views.courier import Courier
from gerede.views.folds import Folds
from tests.support.mutants import mutant


def count_a_duplicate():
    """A write that was retried on another node counts twice"""
    return patch.object(Register, "_retries", lambda self, record: [record.id])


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
    return mutant(Courier._go_through, " and seat.latest.node in self._nodes", "")


def keep_a_stale_memo():
    """A stored memo outlives the retraction of a record in it"""
    return mutant(Folds.apply, "WHERE subject = ?", "WHERE subject = ? AND 0")


def serve_unchecked():
    """A block is sent to a peer without being checked against its checksum"""
    return mutant(Place.block_of, "_checksum(block) == self.sum", "True")


def _overlook(fold):
    return mutant(Folds.at, "self.versions.note(subject)", f"{fold} or self.versions.note(subject)")


def overlook_a_type():
    """A kept reply outlives a new definition of its case type"""
    return _overlook("subject[0] == 't'")


def overlook_a_listener():
    """A kept reply outlives a new listener"""
    return _overlook("subject[0] == 'o'")


def overlook_a_mute():
    """A kept weight or reply outlives a mute"""
    return _overlook("subject[0] in 'ax'")


def keep_what_was_overtaken():
    """A result is kept though a record arrived while it was being made"""
    return mutant(Versions.apart, "tuple(used))", "tuple(self.of(it.key) for it in used))")


def keep_outdated_posts():
    """The courier saves its place though a retraction has reset it meanwhile"""
    return mutant(Courier._go_through, "not posts_version.is_past", "True")


def mark_before_storing():
    """The blocks of a failed commit stay in the fingerprints"""
    return patch.object(Log, "abandon", lambda self: self._writer.execute("ROLLBACK"))


def take_back_erased():
    """A peer's block is stored with what has been erased from it here"""
    return mutant(Writer._commit, "store.erasures.redact(it)", "it")


def erase_a_mute():
    """An erased mute loses its effect"""
    return mutant(Erasures.applied_to, "record.is_kept and", "False and")


def keep_a_deleted_space():
    """A deleted space's files stay on the disk"""
    return patch.object(Shelf, "remove", lambda self, id: None)


STALE = (
    overlook_a_type,
    overlook_a_listener,
    overlook_a_mute,
    keep_what_was_overtaken,
    keep_outdated_posts,
)
BUGS = (
    count_a_duplicate,
    acknowledge_early,
    skip_a_range,
    trust_the_clock,
    deliver_anywhere,
    keep_a_stale_memo,
    mark_before_storing,
    serve_unchecked,
    take_back_erased,
    erase_a_mute,
    keep_a_deleted_space,
    *STALE,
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
    parser.add_argument("--seeds", type=int, default=60)
    seeds = range(1, parser.parse_args().seeds + 1)
    print("| Planted bug | First caught by seed | As |\n|---|--:|---|")
    for bug in BUGS:
        seed, invariant = next(catches(bug, seeds), ("never", "-"))
        if seed in seeds and simulate(seed).failure:
            raise SystemExit(f"seed {seed} fails without a planted bug")
        print(f"| {bug.__doc__} | {seed} | `{invariant}` |", flush=True)


if __name__ == "__main__":
    main()
