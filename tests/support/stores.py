"""A real store without a daemon around it."""

import json
from random import Random

from gerede.records.blocks import seal
from gerede.records.requests import parse
from gerede.store import answers
from gerede.store.store import Store
from gerede.store.work import finish

NOW_MS = 1_800_000_000_000


class Desk:
    def __init__(self, directory, name="n1"):
        self._opening = directory, name, "test", Random(directory.name)
        self.store = Store(*self._opening)
        self.now_ms = NOW_MS

    @property
    def views(self):
        return self.store.views

    def restart(self):
        """As after a crash: whatever the views had not saved is lost."""
        self.store.close()
        self.store = Store(*self._opening)

    def write(self, *records):
        """Writes records as one request, and returns their ids."""
        draft = self.store.draft(self.now_ms)
        receipt = finish(draft.admit(parse(json.dumps(records).encode())))
        self.store.write(draft)
        self.now_ms += 1
        return receipt.ids

    def deliver(self):
        while self.store.courier.has_work:
            draft = self.store.draft(self.now_ms)
            finish(draft.admit(finish(self.store.courier.owed())))
            self.store.write(draft)

    def receive(self, *lines):
        """Takes lines as one block from a peer."""
        self.now_ms += 1
        self.store.write(None, [seal(self.now_ms, lines)])

    def copy_from(self, other):
        log = other.store.log
        self.store.write(None, [log.block(*name) for name in log.names(0, 1 << 48, 1 << 20)])

    def ask(self, question, *arguments):
        return finish(question(self.views, *arguments))

    def digest(self):
        return self.ask(answers.digest)
