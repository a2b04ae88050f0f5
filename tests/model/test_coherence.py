import math
import os
import subprocess
import sys
import zlib
from hashlib import sha256
from random import Random

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gerede.model.coherence import assess, measure_richness
from gerede.model.policy import Policy
from gerede.records.kinds import Entry

WORK = [
    "Read the report: uploads over two gigabytes time out.",
    "Reproduced it locally with a sparse file.",
    "The proxy closes idle connections after sixty seconds.",
    "Checksumming happens before any byte is acknowledged.",
    "Moved hashing into a background thread.",
    "One integration test now fails on ordering.",
    "That assertion relied on an accident; rewrote it.",
    "Benchmarks show no regression for small objects.",
    "Asked operations whether their limits can change.",
    "Opened a pull request and wrote release notes.",
]


def journal(texts=WORK, actions=None, **newest):
    entries = [Entry(text=t, action=actions and actions[n]) for n, t in enumerate(texts)]
    newest.setdefault("richness", measure_richness(texts, 1.0))
    entries[-1] = msgspec.structs.replace(entries[-1], **newest)
    return entries


def judge(window, complexity=None, /, **policy):
    return assess(window, len(window), 0, complexity, Policy(**policy))


def test_an_agent_nobody_knows_scores_one_half():
    coherence, alarms = judge([])
    assert alarms == []
    assert msgspec.json.encode(coherence) == (
        b'{"score":0.5,"prior":0.5,"directives":0,"entries":0,"entropy":null,'
        b'"optimal_entropy":0.62,"richness":null,'
        b'"temporal_factor":1.0,"richness_factor":1.0,"distance_factor":1.0}'
    )


@pytest.mark.parametrize(
    ("directives", "prior"), [(0, 0.5), (1, 0.545), (2, 0.571), (4, 0.605), (10**6, 0.95)]
)
def test_directives_raise_the_prior(directives, prior):
    coherence, _ = assess([], 0, directives, None, Policy())
    assert coherence.score == coherence.prior == pytest.approx(prior, abs=5e-4)


@pytest.mark.parametrize(
    ("entropy", "richness", "temporal_factor", "richness_factor", "alarms"),
    [
        pytest.param(0.484, 0.309, 0.8155, 1, ["collapsed"], id="agent-8"),
        pytest.param(0.855, 0.309, 0.8018, 1, ["erratic"], id="agent-2"),
        pytest.param(0.62, 0.141, 1, 0.7898, ["low_richness"], id="agent-10"),
    ],
)
def test_the_papers_agents(entropy, richness, temporal_factor, richness_factor, alarms):
    coherence, raised = judge(journal(entropy=entropy, richness=richness))
    assert raised == alarms
    assert coherence.temporal_factor == pytest.approx(temporal_factor, abs=5e-5)
    assert coherence.richness_factor == pytest.approx(richness_factor, abs=5e-5)
    assert coherence.score == pytest.approx(0.5 * temporal_factor * richness_factor, abs=5e-5)


@pytest.mark.parametrize("hundredths", range(13, 78))
def test_an_entropy_on_a_threshold_raises_the_alarm(hundredths):
    def alarms(offset):
        window = journal(entropy=(hundredths + offset) / 100)
        return judge(window, optimal_entropy=hundredths / 100)[1]

    assert [alarms(n) for n in (-13, -12, 22, 23)] == [["collapsed"], [], [], ["erratic"]]


@pytest.mark.parametrize(("complexity", "optimum"), [(0, 0.45), (0.5, 0.6), (1, 0.75)])
def test_complexity_moves_the_optimum(complexity, optimum):
    coherence, _ = judge(journal(entropy=optimum), complexity)
    assert (coherence.optimal_entropy, coherence.temporal_factor) == pytest.approx((optimum, 1))


def test_until_the_window_is_full_only_looping_is_judged():
    window = journal(["Still here."] * 9, entropy=0.0, richness=0.01, distance=5.0)
    coherence, alarms = judge(window, distance_rate=1.0)
    assert (coherence.score, alarms) == (0.5, ["looping"])


def test_distance_counts_only_when_the_policy_gives_it_a_rate():
    window = journal(distance=2.0)
    assert judge(window)[0].score == 0.5
    assert judge(window, distance_rate=0.5)[0].score == pytest.approx(0.5 / math.e)


def test_few_labels_are_no_collapse_while_the_texts_move_on():
    coherence, alarms = judge(journal(actions="aaaaabbbbb"))
    assert coherence.entropy == pytest.approx(math.log(2) / math.log(10))
    assert (coherence.temporal_factor, alarms) == (1, [])


def test_few_labels_and_thin_text_are_a_collapse():
    _, alarms = judge(journal(actions="aaaaabbbbb", richness=0.1))
    assert alarms == ["collapsed", "low_richness"]


def test_only_labels_can_be_erratic():
    assert judge(journal(actions="abcdefghij"))[1] == ["erratic"]
    for actions in (None, [*"abcde", *[None] * 5]):
        coherence, alarms = judge(journal(actions=actions))
        assert coherence.entropy == pytest.approx(1)
        assert (coherence.score, alarms) == (0.5, [])


def test_variations_on_one_phrase_collapse_and_are_outranked():
    moods = ["so", "very", "still", "quite", "all", "too", "ever", "oddly", "truly", "now"]
    stuck, alarms = judge(journal([f"The garden is {mood} quiet tonight." for mood in moods]))
    assert alarms == ["collapsed", "looping"]
    assert stuck.score < judge(journal())[0].score / 2


def test_decay_weights_behaviours_by_age():
    coherence, _ = judge(journal(WORK[:3], "abb"), window=3, decay=0.5)
    assert coherence.entropy == pytest.approx(
        -(1 / 7 * math.log(1 / 7) + 6 / 7 * math.log(6 / 7)) / math.log(3)
    )


def test_richness_is_the_compression_ratio():
    joined = "\n".join([*WORK, "Größe"]).encode()
    assert measure_richness([*WORK, "Größe"], 1.0) == len(zlib.compress(joined, 6)) / len(joined)
    assert measure_richness([], 1.0) is None
    assert measure_richness(["", ""], 0.5) is None


def test_with_decay_each_text_weighs_what_it_adds():
    sizes = [0] + [len(zlib.compress("\n".join(WORK[:n]).encode(), 6)) for n in (1, 2, 3)]
    added = (sizes[1] - sizes[0]) / 4 + (sizes[2] - sizes[1]) / 2 + (sizes[3] - sizes[2])
    raw = len(WORK[0]) / 4 + (len(WORK[1]) + 1) / 2 + (len(WORK[2]) + 1)
    assert measure_richness(WORK[:3], 0.5) == pytest.approx(added / raw)


def test_decay_notices_sooner_that_an_agent_has_run_dry():
    texts = WORK[:5] + [WORK[4]] * 5
    assert measure_richness(texts, 0.5) < 0.2 < measure_richness(texts, 1.0)


fractions = st.floats(0, 1)
decays = st.floats(0, 1, exclude_min=True)
texts = st.text(max_size=40) | st.sampled_from(["", "\n", "a\nb", "a\nc", "我在", *WORK[:2]])
entries = st.builds(
    Entry,
    text=texts,
    action=st.none() | st.sampled_from("abc"),
    entropy=st.none() | fractions,
    distance=st.none() | st.floats(0, 1e6),
    richness=st.none() | st.floats(0, 100),
)


@settings(derandomize=True, deadline=None)
@given(st.lists(entries, max_size=12), st.none() | fractions, decays, fractions, st.floats(0, 100))
def test_any_window_has_a_score(window, complexity, decay, level, rate):
    size = max(2, len(window))
    rates = dict.fromkeys(
        ["volatile_rate", "collapse_rate", "richness_rate", "distance_rate"], rate
    )
    levels = {"optimal_entropy": level, "richness_floor": level}
    coherence, alarms = judge(window, complexity, window=size, decay=decay, **rates, **levels)
    assert 0 <= coherence.score <= coherence.prior
    assert 0 <= (coherence.entropy or 0) <= 1
    assert alarms == sorted(set(alarms))


@settings(derandomize=True, deadline=None)
@given(st.lists(texts, max_size=12), decays)
def test_any_richness_fits_in_an_entry(window, decay):
    entry = {"kind": "entry", "text": "", "richness": measure_richness(window, decay)}
    assert (msgspec.convert(entry, Entry).richness is None) == (not any(window))


def digest_of_many_windows():
    rng = Random(0)
    # U+1C89 is a capital letter from Unicode 16 on, and unassigned before.
    pool = [*WORK[:4], "我还在等待", "ÉTÉ \u1c89 ß", "été \u1c8a ss", "why\nact()", "so\nact()"]
    digest = sha256()
    for _ in range(200):
        window = [
            Entry(text=pool[int(rng.random() * len(pool))], richness=rng.random())
            for _ in range(10)
        ]
        digest.update(msgspec.msgpack.encode(judge(window, rng.random(), decay=rng.random())))
    return digest.hexdigest()[:16]


@pytest.mark.parametrize("seed", ["1", "2"])
def test_every_process_gets_the_same_bits(seed):
    environment = os.environ | {
        "PYTHONHASHSEED": seed,
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA,-FMA4,-AVX2_Usable,-FMA_Usable",
    }
    printed = subprocess.check_output([sys.executable, __file__], env=environment, text=True)
    # Nodes must agree, so a change to this digest is a change to the model.
    assert printed.strip() == digest_of_many_windows() == "6c88b727a0aa6e79"


if __name__ == "__main__":
    print(digest_of_many_windows())
