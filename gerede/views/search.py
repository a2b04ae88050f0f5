"""Finding claims, cases and facts by the words in their names, notes, values and bodies."""

import apsw

from gerede.errors import Invalid
from gerede.index.index import PAGE_RECORDS
from gerede.index.register import Lens
from gerede.records.blocks import decode
from gerede.records.kinds import Record
from gerede.sqlite import column, texts
from gerede.views.followers import Follower
from gerede.work import Work

MAX_WORDS = 16
_AS_QUERY = apsw.FTS5_TOKENIZE_QUERY


class Search(Follower):
    name, version = "search", 1
    schema = """CREATE VIRTUAL TABLE IF NOT EXISTS wording USING fts5(words, content='',
        detail=none, columnsize=0, tokenize='unicode61 remove_diacritics 2')"""

    def _step(self) -> None:
        words = [_words(decode(line)) for line in self._index.lines_after(self.through)]
        sql = "INSERT INTO wording(rowid, words) SELECT rowid + ?, value FROM carray(?)"
        self._db.execute(sql, (self.through, texts(words)))
        self.through += len(words)

    def subjects(self, query: str, lens: Lens, after: str, limit: int) -> Work[list[str]]:
        """The first subjects, in order, with a live record that holds every word of the query."""
        tokenizer = self._db.fts5_tokenizer("unicode61", ["remove_diacritics", "2"])
        words = [token[-1] for token in tokenizer(query.encode(), _AS_QUERY, None)]
        if not 0 < len(words) <= MAX_WORDS:
            raise Invalid(f"`q` needs 1 to {MAX_WORDS} words")
        match = " ".join(f'"{word}"' for word in words)
        yield from self.catch_up()
        found: list[str] = []
        through = 0
        sql = "SELECT rowid FROM wording WHERE wording MATCH ? AND rowid > ? LIMIT ?"
        while seqs := column(self._db, sql, match, through, PAGE_RECORDS):
            page = self._index.read(seqs, lens)
            subjects = {record.subjects()[0] for record in page.records}
            found = sorted({*found, *(it for it in subjects if it > after)})[:limit]
            through = page.through
            yield
        return found


def _words(record: Record | None) -> str:
    if record is None or not (text := record.words()):
        return ""
    # An array of texts ends each one at a NUL.
    return " ".join((*text, record.note or "")).replace("\0", " ")
