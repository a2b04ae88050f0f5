from random import Random

import msgspec
import pytest
from msgspec.structs import replace

from gerede.learning.fitting import fit
from gerede.learning.problem import Problem, Question, Standing
from gerede.model.learned import Fit, basis, calibration, calibration_error, read
from gerede.model.opinions import support
from tests.support.crowds import VOTE, World, copies, skilled, standings, team

ABCD = tuple("abcd")


def lone(model, source, weight, value="true", belief=0.9):
    return read(model, [(source, value, support(belief), weight)]).probabilities[value]


def test_too_little_to_learn_from_gives_no_model():
    assert fit(Problem([])) is None
    assert fit(World.of(team(0.9, 0.7, 0.6), 10, resolved=10).problem) is None
    assert fit(World.of(team(0.9), 500).problem) is None
    assert fit(World.of(team(0.9, 0.6), 500).problem) is None
    assert basis(None) == ("weights", 0)


def test_the_order_of_the_input_changes_no_byte():
    problem = World.of(team(0.9, 0.7, 0.6) | copies("s2", 3), 200, 60, ABCD, ("x", "y")).problem
    rng = Random(1)
    shuffled = [replace(it, rows=rng.sample(it.rows, len(it.rows))) for it in problem.questions]
    rng.shuffle(shuffled)
    other = Problem(shuffled, dict(reversed(problem.standings.items())))
    handed = msgspec.msgpack.decode(msgspec.msgpack.encode(other), type=Problem)
    stored = msgspec.json.encode(model := fit(problem))
    assert msgspec.json.encode(fit(handed)) == stored
    assert b"." not in stored
    assert msgspec.json.decode(stored, type=Fit) == model


def test_experts_beside_coin_flippers_are_found_without_truths_and_are_no_twins():
    world = World.of(team(0.99, 0.99, 0.5, 0.5, 0.5), 600)
    model = fit(world.problem)
    assert basis(model) == ("agreement", 0)
    assert world.accuracy(None) < 0.9 < 0.97 < world.accuracy(model)
    assert model.voices["s0"].description.twins == []


@pytest.mark.parametrize("resolved", [0, 100])
def test_copies_of_a_poor_source_share_one_voice(resolved):
    world = World.of(team(0.55, 0.85, 0.8, 0.8, 0.75, 0.75) | copies("s0", 10), 600, resolved)
    model = fit(world.problem)
    assert world.accuracy(None) < 0.75 < 0.9 < world.accuracy(model)
    assert model.voices["s0"].description.twins == sorted(copies("s0", 10))
    assert model.voices["s1"].description.twins == []


def test_in_a_herd_agreement_is_not_taken_for_skill():
    def follower(camp):
        def answer(moment):
            misled = Random(f"{camp} {moment.number}").random() < 0.35
            return skilled(0.2 if misled else 0.85)(moment)

        return answer

    world = World.of({f"s{n}": follower(min(n // 15, 2)) for n in range(55)}, 300)
    model = fit(world.problem)
    assert len({voice.skill for voice in model.voices.values()}) == 1
    assert world.accuracy(model) == world.accuracy(None)


def test_a_small_team_of_equals_loses_little_by_its_first_fit():
    gains = []
    for seed in range(5):
        world = World.of(team(0.8, 0.8, 0.8), 320, 20, seed=seed)
        model = fit(replace(world.problem, questions=world.problem.questions[:20]))
        assert model is not None
        gains.append(world.accuracy(model) - world.accuracy(None))
    assert sum(gains) / len(gains) > -0.02


def test_a_source_that_is_always_wrong_is_ignored_and_not_inverted():
    problem = World.of(team(0.02, 0.8, 0.8), 200, 200, claims=True).problem
    assert lone(fit(problem), "s0", problem.standings["s0"].weight) == pytest.approx(0.5, abs=0.02)


def test_a_confusion_is_learnt_and_reported():
    def muddled(moment):
        return {"a": "b", "b": "a"}.get(moment.truth, moment.truth)

    world = World.of(team(0.5, 0.5) | {"muddled": muddled}, 400, 150, ABCD)
    model = fit(world.problem)
    assert basis(model) == ("truths", 150)
    assert world.accuracy(model) > 0.95
    told = model.voices["muddled"].description
    assert {(it.truth, it.said) for it in told.mistakes} == {("a", "b"), ("b", "a")}
    assert told.low < 5000 < told.high and told.resolved == 150
    assert told.worth > 3000 > 300 > abs(model.voices["s0"].description.worth)


def test_skill_is_learnt_by_topic():
    def expert_in(topic):
        return lambda moment: skilled(0.95 if moment.topic == topic else 0.4)(moment)

    topics = ("law", "sql", "art")
    world = World.of({it: expert_in(it) for it in topics}, 700, 300, ABCD, topics)
    model = fit(world.problem)
    assert world.accuracy(None) < 0.8 < 0.9 < world.accuracy(model)
    assert model.voices["law"].description.best_topics[0].topic == "law"


def test_honest_beliefs_earn_more_say_than_constant_certainty():
    def honest(moment):
        belief = moment.rng.choice([0.55, 0.95])
        return skilled(belief)(moment), belief

    sources = {"honest": honest, "certain": lambda moment: (skilled(0.75)(moment), 1.0)}
    world = World.of(sources, 600, 600, claims=True)
    model, weights = fit(world.problem), world.problem.standings

    def dispute(belief):
        words = [
            ("honest", "true", support(belief), weights["honest"].weight),
            ("certain", "false", support(1.0), weights["certain"].weight),
        ]
        return read(model, words).probabilities["true"]

    assert dispute(0.95) > 0.75 and dispute(0.55) < 0.4
    assert dispute(1.0) == dispute(0.95)
    worth = {name: voice.description.worth for name, voice in model.voices.items()}
    assert worth["honest"] > worth["certain"]


def test_probabilities_mean_what_they_say():
    def fallible(moment):
        return skilled(0.35 if moment.number % 3 else 0.9)(moment)

    world = World.of({f"s{n}": fallible for n in range(7)}, 2000, 500, ABCD)
    model = fit(world.problem)
    answers = [
        (it.probabilities[it.favourite], it.favourite == truth)
        for it, truth in world.readings(model)
    ]
    assert calibration_error(calibration(answers)) < 0.07
    assert sum(it.answers for it in model.head.calibration) == 500


def test_free_text_learns_how_often_nobody_is_right():
    def answerer(accuracy):
        def answer(moment):
            knows = moment.number % 4 and moment.rng.random() < accuracy
            return moment.truth if knows else f"wrong {moment.rng.random()}"

        return answer

    sources = {"good": answerer(0.95), "fair": answerer(0.6), "poor": answerer(0.3)}
    world = World.of(sources, 600, 300, labels=[f"answer {n}" for n in range(1000)])
    model = fit(world.problem)
    assert model.head.labels == [] and model.voices["good"].scores == {}
    weight = {name: it.weight for name, it in world.problem.standings.items()}
    split = read(model, [(name, name, VOTE, weight[name]) for name in sources])
    assert split.favourite == "good" and split.none > 0.3
    assert read(model, [(name, "x", VOTE, weight[name]) for name in sources]).none < 0.05


def test_a_fit_stays_small_with_a_thousand_labels():
    labels = [str(n) for n in range(1000)]
    world = World.of(team(0.9, 0.6, 0.6), 300, 100, labels)
    model = fit(replace(world.problem, labels=labels))
    assert len(msgspec.json.encode(model)) < 2000
    assert world.accuracy(model) > 0.85


@pytest.mark.parametrize(("disputed", "resolved"), [(0, 0), (5, 5), (80, 0), (0, 40), (80, 40)])
def test_lone_claims_do_not_make_a_strangers_claim_certain(disputed, resolved):
    questions = []
    for n in range(10_000):
        rows = [(f"s{n % 5}", "true", VOTE)] + [("doubter", "false", VOTE)] * (n < disputed)
        questions.append(Question(f"q{n}", rows, ["true"] if n >= 10_000 - resolved else None))
    model = fit(Problem(questions, standings(questions), claims=True))
    assert (model is None) == (disputed + resolved <= 10)
    if model:
        assert model.head.questions == disputed + resolved
        assert lone(model, "stranger", 0.5) == pytest.approx(0.725, abs=1e-4)


def test_sources_that_only_ever_say_true_prove_nothing_by_agreeing():
    rows = [(f"s{n}", "true", VOTE) for n in range(4)]
    assert fit(Problem([Question(f"q{n}", rows) for n in range(1000)], claims=True)) is None


@pytest.mark.parametrize("resolved", [0, 200])
def test_no_refit_gives_a_fallen_source_its_say_back(resolved):
    problem = World.of(team(0.97, 0.75, 0.75, 0.75), 300, resolved, claims=True).problem
    before, weight = fit(problem), problem.standings.get("s0", Standing()).weight
    after = fit(replace(problem, standings=problem.standings | {"s0": Standing(0.1, resolved)}))
    assert lone(before, "s0", weight) > 0.85
    assert lone(before, "s0", 0.1) < 0.55 and lone(after, "s0", 0.1) < 0.55


def test_a_source_that_turns_bad_loses_its_say_within_twenty_resolutions():
    def traitor(moment):
        return skilled(0.97 if moment.number < 300 else 0.05)(moment)

    world = World.of(team(0.75, 0.75, 0.75) | {"traitor": traitor}, 600, 320, claims=True)
    model, weight = fit(world.problem), world.problem.standings["traitor"].weight
    assert weight > 0.85
    assert lone(model, "traitor", weight) == pytest.approx(0.5, abs=0.05)
    assert world.accuracy(model) > 0.78


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(6))
def test_odd_problems_fit_and_read(seed):
    rng = Random(seed)
    claims, sources = seed % 3 == 0, [f"s{n}" for n in range(rng.choice([1, 2, 5, 30]))]
    values = ["true", "false"] if claims else [str(n) for n in range(rng.choice([1, 2, 20, 500]))]
    resolved = rng.choice([0.4, 1])
    questions = [
        Question(
            f"q{n}",
            [
                (source, rng.choice(values), rng.choice([0, 1, VOTE, VOTE, 10**30]))
                for source in rng.sample(sources, rng.randint(1, len(sources)))
            ],
            [rng.choice(values if claims else [*values, "unsaid"])] * (rng.random() < resolved)
            or None,
            rng.choice([None, "x", "y"]),
            rng.choice([0.0, 0.5, 1.0]),
        )
        for n in range(120)
    ]
    weights = {it: Standing(rng.choice([0.0, 0.5, 1.0]), rng.choice([0, 999])) for it in sources}
    model = fit(Problem(questions, weights, rng.choice([None, values]), claims))
    for it in questions:
        reading = read(model, [(*row, weights[row[0]].weight) for row in it.rows], it.topic)
        assert sum(reading.probabilities.values()) + reading.none == pytest.approx(1)
