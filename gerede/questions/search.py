"""Finding the names of claims, cases and facts by their words. Unlike recall, it ranks nothing."""

from collections import Counter
from collections.abc import Iterator

from gerede.errors import Invalid
from gerede.index.index import PAGE_RECORDS
from gerede.model import wording
from gerede.model.claims import Claim
from gerede.questions.queries import SearchQuery, cursor
from gerede.records.subjects import CASE, CLAIM, case_of, name_of
from gerede.replies import Hit, Listing
from gerede.views.passages import SEQ_SHIFT, Passages, quoted
from gerede.views.views import Views
from gerede.work import Work

# Nobody means that all of so many words must occur.
_MOST_KEYWORDS = 16


def search(views: Views, page: SearchQuery) -> Work[Listing[Hit]]:
    if not (words := wording.keywords(page.q)):
        raise Invalid("`q` has no words")
    yield from views.passages.catch_up()
    if wording.is_question(page.q) or len(page.q.split()) > _MOST_KEYWORDS:
        seqs = yield from _holding_most(views, wording.meaningful(page.q))
        pages = _in_pages(seqs)
    else:
        pages = _holding(views.passages, words)
    after, found = page.start(str, ""), list[str]()
    for seqs in pages:
        subjects = yield from _subjects(views, seqs)
        found = sorted({*found, *(it for it in subjects if it > after)})[: page.limit + 1]
    hits = []
    for subject in (shown := found[: page.limit]):
        hits.append((yield from _hit(views, subject)))
    return Listing(hits, cursor(shown[-1]) if shown != found else None)


def _holding(passages: Passages, words: list[str]) -> Iterator[list[int]]:
    """In pages, the seqs of the records that hold all the words."""
    high = passages.end
    while keys := passages.keys(quoted(words, "AND"), 0, high, PAGE_RECORDS):
        seqs = sorted({int(key) >> SEQ_SHIFT for key in keys.split(",")})
        high = seqs[0] << SEQ_SHIFT
        yield seqs


def _holding_most(views: Views, words: list[str]) -> Work[list[int]]:
    """The records that hold over half as many of the words as the live one that holds most."""
    held: Counter[int] = Counter()
    for word in words:
        for seqs in _holding(views.passages, [word]):
            held.update(seqs)
            yield
    for most in sorted(set(held.values()), reverse=True):
        for seqs in _in_pages([seq for seq, count in held.items() if count == most]):
            if (yield from _subjects(views, seqs)):
                return [seq for seq, count in held.items() if 2 * count > most]
    return []


def _in_pages(seqs: list[int]) -> Iterator[list[int]]:
    return (sorted(seqs[at : at + PAGE_RECORDS]) for at in range(0, len(seqs), PAGE_RECORDS))


def _subjects(views: Views, seqs: list[int]) -> Work[set[str]]:
    """Those of the live records among some."""
    subjects: set[str] = set()
    while seqs:
        page = views.index.read(seqs, views.lens)
        subjects.update(record.subjects()[0] for record in page.records)
        seqs = [seq for seq in seqs if seq > page.through]
        yield
    return subjects


def _hit(views: Views, subject: str) -> Work[Hit]:
    if subject[0] == CLAIM:
        claim = yield from views.folds.of(Claim, name := name_of(subject))
        return Hit("claim", name, text=claim.text)
    if subject[0] == CASE:
        type, name = case_of(subject)
        return Hit("case", name, type)
    return Hit("fact", name_of(subject))
