"""A claim: one account per source, fused as given and as trusted."""

from collections.abc import Mapping
from typing import Self

from msgspec import Struct

from gerede.exact import GRAIN, QUIRE_SCALE, from_quire, grains, to_quire
from gerede.model.fold import Fold
from gerede.model.games import Score, scored
from gerede.model.learned import Fit, Word, basis, read_claim, side
from gerede.model.opinions import PRIOR_GRAINS, PRIOR_WEIGHT, discount, masses
from gerede.model.topics import Topics, name_topic, topic_of
from gerede.model.verdicts import Verdict, revised
from gerede.records.kinds import Memory, Record, Resolution, Statement
from gerede.records.subjects import CLAIM
from gerede.records.values import TRUE, spelling
from gerede.replies import AccountAnswer, ClaimAnswer, Masses

_TRUE = spelling(TRUE)


class Evidence(Struct, array_like=True, gc=False):
    """Evidence added up, in grains."""

    support: int = 0
    against: int = 0
    # Base rates summed twice: weighted by evidence, and plainly for when there is none.
    weighted_rates: int = 0
    rates: int = 0
    opinions: int = 0

    def add(self, opinion: Statement) -> None:
        support, against = opinion.evidence
        rate = grains(opinion.base_rate)
        self.support += support
        self.against += against
        self.weighted_rates += (support + against) * rate
        self.rates += rate
        self.opinions += 1

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(
            self.support + other.support,
            self.against + other.against,
            self.weighted_rates + other.weighted_rates,
            self.rates + other.rates,
            self.opinions + other.opinions,
        )

    @property
    def base_rate(self) -> float:
        if amount := self.support + self.against:
            return self.weighted_rates / (amount * GRAIN)
        return self.rates / (self.opinions * GRAIN) if self.opinions else 0.5

    def masses(self) -> Masses:
        return masses(self.support / GRAIN, self.against / GRAIN, self.base_rate)


class Account(Struct, array_like=True, gc=False):
    """A source's latest stated opinion, and the evidence it has counted since."""

    stated_id: str = ""
    stated: Evidence | None = None
    counted: Evidence | None = None
    first_counted_id: str = ""
    last_counted_id: str = ""

    def add(self, opinion: Statement) -> bool:
        """False if the opinion falls among counts that are already summed."""
        id = opinion.id
        if id <= self.stated_id:
            return True
        if opinion.is_count:
            if self.counted is None:
                self.counted, self.first_counted_id, self.last_counted_id = Evidence(), id, id
            self.counted.add(opinion)
            self.first_counted_id = min(self.first_counted_id, id)
            self.last_counted_id = max(self.last_counted_id, id)
            return True
        self.stated_id, self.stated = id, Evidence()
        self.stated.add(opinion)
        if id > self.last_counted_id:
            self.counted = None
        return self.counted is None or id < self.first_counted_id

    @property
    def last_id(self) -> str:
        return max(self.stated_id, self.last_counted_id)

    def evidence(self) -> Evidence:
        if self.stated and self.counted:
            return self.stated + self.counted
        return self.stated or self.counted or Evidence()


class Claim(Fold):
    family = CLAIM

    opinions: int = 0
    accounts: dict[str, Account] = {}
    verdict: Verdict | None = None
    torn: bool = False
    topics: Topics = {}
    # Of a memory: the id and the text of the first record that put it into words.
    worded: tuple[str, str] | None = None

    def add(self, record: Record) -> None:
        if isinstance(record, Statement):
            self.opinions += 1
            account = self.accounts.get(record.source)
            if account is None:
                account = self.accounts[record.source] = Account()
            if not account.add(record):
                self.torn = True
            if record.topic:
                name_topic(self.topics, record)
            if isinstance(record, Memory) and (not self.worded or record.id < self.worded[0]):
                self.worded = record.id, record.text
        elif isinstance(record, Resolution):
            self.verdict = revised(self.verdict, record)

    @property
    def text(self) -> str | None:
        return self.worded[1] if self.worded else None

    def second_pass(self) -> Self | None:
        if not self.torn:
            return None
        stated = {name: Account(old.stated_id, old.stated) for name, old in self.accounts.items()}
        return type(self)(accounts=stated)

    def answer(
        self, claim: str, weights: Mapping[str, float], fit: Fit | None = None
    ) -> ClaimAnswer:
        sums = [account.evidence() for account in self.accounts.values()]
        trusted, conflict = _trusted(sums, [weights[source] for source in self.accounts])
        truth = self.verdict.truth == _TRUE if self.verdict else None
        topic, probability = topic_of(self.topics), trusted.probability
        if truth is not None:
            probability = float(truth)
        elif fit and (words := self.words(weights)):
            probability = read_claim(fit, words, topic, trusted.base_rate)
        else:
            fit = None
        rests_on, learnt_from = basis(fit, truth is not None)
        counts = self.opinions, len(sums), conflict
        readings = _fused(sums), trusted
        return ClaimAnswer(
            claim, probability, rests_on, learnt_from, *counts, truth, *readings, topic, self.text
        )

    def words(self, weights: Mapping[str, float]) -> list[Word]:
        """The sides of those who take one, and are not muted."""
        words = []
        for source, account in self.accounts.items():
            given = account.evidence()
            if given.support != given.against and (weight := weights[source]):
                label, evidence = side(given.support, given.against)
                words.append((source, label, evidence, weight))
        return words

    def explain(self, source: str, weight: float, share: float, ids: list[str]) -> AccountAnswer:
        given = self.accounts[source].evidence()
        discounted, _ = _trusted([given], [weight])
        return AccountAnswer(source, given.masses(), weight, discounted, share, ids)

    def scores(self, verdict: Verdict) -> dict[str, Score]:
        """What each source earns, if these accounts are the sides that were taken."""
        sums = {source: account.evidence() for source, account in self.accounts.items()}
        true = verdict.truth == _TRUE
        return {
            source: scored(it.support, it.against) if true else scored(it.against, it.support)
            for source, it in sums.items()
            if it.support or it.against
        }


def _fused(sums: list[Evidence]) -> Masses:
    whole = Evidence(
        sum([given.support for given in sums]),
        sum([given.against for given in sums]),
        sum([given.weighted_rates for given in sums]),
    )
    if not whole.support + whole.against:
        whole.rates, whole.opinions = sum(grains(given.base_rate) for given in sums), len(sums)
    return whole.masses()


def _trusted(sums: list[Evidence], weights: list[float]) -> tuple[Masses, float]:
    """The accounts discounted and fused, and the conflict between them.

    The base rate is a mean of one half, at the prior's weight, and of the accounts' own. An
    account's say in it is its trusted evidence times its uncertainty, which is all that its base
    rate speaks for. So a base rate moves nothing that its source has not earned and staked.
    """
    support = against = pulls = leaning_for = leaning_against = 0
    says = to_quire(PRIOR_WEIGHT)
    for given, weight in zip(sums, weights, strict=True):
        amount = given.support + given.against
        # From grains straight into the quire: this loop is most of the cost of a read.
        share = discount(amount / GRAIN, weight) * (QUIRE_SCALE / GRAIN)
        pro, contra = int(share * given.support), int(share * given.against)
        support += pro
        against += contra
        if amount:
            say = (pro + contra) * PRIOR_GRAINS // (PRIOR_GRAINS + amount)
            says += say
            pulls += say * (given.weighted_rates // amount - GRAIN // 2)
        if pro > contra:
            leaning_for += pro - contra
        else:
            leaning_against += contra - pro
    base_rate = 0.5 + pulls / (says * GRAIN)
    leaning = leaning_for + leaning_against
    conflict = 2 * min(leaning_for, leaning_against) / leaning if leaning else 0.0
    return masses(from_quire(support), from_quire(against), base_rate), conflict
