"""A cached reply is never stale: it equals the same read made past the cache."""

import json
from random import Random

import pytest

from tests.space.histories import AGENTS, history
from tests.support.nodes import path

QUESTIONS = [("claims", "p"), ("claims", "q"), ("cases", "t", "x"), ("facts", "f")]
QUESTIONS += [("trust", agent) for agent in AGENTS]
QUESTIONS += [("agents", agent, "knows", "f") for agent in AGENTS[:2]]


@pytest.mark.parametrize("seed", range(3))
def test_after_each_record_of_every_kind(api, seed):
    rng = Random(seed)
    lines = history(rng, 120)
    rng.shuffle(lines)
    for line in lines:
        api.write("records", json.loads(line))
        for question in rng.sample(QUESTIONS, len(QUESTIONS)):
            cached = api.request("GET", path(*question)).body
            assert cached == api.request("GET", path(*question), timeout=30).body, (question, line)
