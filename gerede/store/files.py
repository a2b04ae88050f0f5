"""Which fold each subject has."""

from gerede.model.agents import Dossier, Journal
from gerede.model.cases import CaseFile, Definition
from gerede.model.claims import Claim
from gerede.model.fold import Fold
from gerede.model.knowledge import Fact, Lineage, Roster
from gerede.model.policy import Policy, PolicyHistory
from gerede.records.subjects import (
    AGENT,
    CASE,
    CASE_TYPE,
    CLAIM,
    FACT,
    GROUP,
    JOURNAL,
    LINEAGE,
    POLICY,
    case_of,
    case_subject,
    name_of,
    subject,
)
from gerede.store.folds import Folds
from gerede.store.work import Work

_PLAIN: dict[str, type[Fold]] = {
    CLAIM: Claim,
    CASE_TYPE: Definition,
    AGENT: Dossier,
    FACT: Fact,
    GROUP: Roster,
    LINEAGE: Lineage,
    POLICY: PolicyHistory,
}
FOLDED = frozenset({*_PLAIN, CASE, JOURNAL})


class Files:
    def __init__(self, folds: Folds) -> None:
        self._folds = folds

    def policy(self) -> Work[Policy]:
        return (yield from self._folds.get(POLICY, PolicyHistory)).in_force

    def claim(self, name: str) -> Work[Claim]:
        return self._folds.get(subject(CLAIM, name), Claim)

    def definition(self, type: str) -> Work[Definition]:
        return self._folds.get(subject(CASE_TYPE, type), Definition)

    def case(self, type: str, case: str) -> Work[CaseFile]:
        definition = yield from self.definition(type)
        about, shape = case_subject(type, case), definition.shape
        return (yield from self._folds.get(about, lambda: CaseFile.of(definition), shape))

    def dossier(self, agent: str) -> Work[Dossier]:
        return self._folds.get(subject(AGENT, agent), Dossier)

    def journal(self, agent: str) -> Work[Journal]:
        size = (yield from self.policy()).window
        about = subject(JOURNAL, agent)
        return (yield from self._folds.get(about, lambda: Journal.of(size), str(size)))

    def fact(self, name: str) -> Work[Fact]:
        return self._folds.get(subject(FACT, name), Fact)

    def roster(self, group: str) -> Work[Roster]:
        return self._folds.get(subject(GROUP, group), Roster)

    def lineage(self, agent: str) -> Work[Lineage]:
        return self._folds.get(subject(LINEAGE, agent), Lineage)

    def any(self, subject: str) -> Work[Fold]:
        """The fold of a subject whose family is in `FOLDED`."""
        if subject[0] == CASE:
            return self.case(*case_of(subject))
        if subject[0] == JOURNAL:
            return self.journal(name_of(subject))
        return self._folds.get(subject, _PLAIN[subject[0]])
