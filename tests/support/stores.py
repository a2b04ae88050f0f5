"""A real store without a space around it."""

import json
from random import Random

from gerede.questions import answers
from gerede.records.blocks import seal
from gerede.records.requests import parse
from gerede.space.directory import Directory
from gerede.space.draft import Draft
from gerede.space.store import Store
from gerede.work import finish

NOW_MS = 1_800_000_000_000


class Desk:
    def __init__(self, path, name="n1", cluster="test"):
        self.path, self.reports, self.now_ms = path, [], NOW_MS
        self._name, self._cluster, self._rng = name, cluster, Random(path.name)
        self._open()

    def _open(self):
        directory = Directory(self.path, self._cluster, self._rng, self.reports.append)
        try:
            self.store = Store(directory, self._name)
            finish(self.store.open())
        except BaseException:
            directory.close()
            raise

    @property
    def views(self):
        return self.store.views

    def close(self):
        """As in a crash: whatever the views had not saved is lost."""
        self.store.close()

    def restart(self):
        self.close()
        self._open()

    def draft(self):
        return Draft(self.store, self.now_ms, self._rng)

    def commit(self, blocks, local=()):
        self.store.append(blocks, local)

    def write(self, *records):
        """Writes records as one request, and returns their ids."""
        ids = self._write(parse(json.dumps(records).encode()))
        self.now_ms += 1
        return ids

    def _write(self, records):
        draft, is_import = self.draft(), any(record.id for record in records)
        receipt = finish(draft.admit(records))
        own = draft.seal()
        self.commit(own, () if is_import else own)
        return receipt.ids

    def deliver(self):
        while self.store.courier.has_work:
            for batch in finish(self.store.courier.owed()):
                self._write(batch)

    def receive(self, *lines):
        """Takes lines as one block from a peer."""
        self.now_ms += 1
        self.commit([seal(self.now_ms, lines, self._rng)])

    def copy_from(self, other):
        log = other.store.log
        self.commit([log.block(*name) for name in log.names(0, 1 << 48, 1 << 20)])

    def ask(self, question, *arguments):
        return finish(question(self.views, *arguments))

    def digest(self):
        return self.ask(answers.digest).digest
