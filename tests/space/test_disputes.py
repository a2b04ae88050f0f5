from random import Random

from gerede.questions import answers, lists
from gerede.questions.queries import ClaimsQuery
from gerede.work import finish


def test_a_sweep_and_small_steps_find_the_same_disputes_as_looking_at_every_claim(desk):
    rng = Random(1)
    for count in (5000, 40, 3000, 40):
        claims = [f"c{min(rng.randrange(9000), rng.randrange(9000))}" for _ in range(count)]
        desk.write(
            *(
                {"kind": "opinion", "source": f"s{rng.randrange(9)}", "claim": claim}
                | {"vote": rng.random() < 0.8}
                for claim in claims
            )
        )
        next(desk.views.disputes.catch_up())
        desk.store.save()
        desk.restart()
        finish(desk.views.disputes.catch_up())
        found = (desk.ask(answers.about, term, {}) for term in desk.store.index.terms("c"))
        disputed = {answer.claim for answer in found if answer.conflict}
        listed = desk.ask(lists.claims, ClaimsQuery(order="conflict", limit=1000))
        assert {answer.claim for answer in listed.items} == disputed
        assert 100 < len(disputed) < 1000
