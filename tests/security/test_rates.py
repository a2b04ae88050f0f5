"""A token's name has a rate, and the client keeps to it."""

from pathlib import Path

import pytest

from gerede import Client
from gerede.client.transport import BlockingTransport
from gerede.errors import TooManyOpen
from gerede.records.roles import OWNER, Caller, Role
from gerede_node.config import Config
from gerede_node.rates import Rates
from tests.security.callers import Guarded
from tests.support.loads import bulky


def test_an_allowance_comes_back_evenly_and_is_one_names_in_one_space():
    now_s = 1000.0
    rates = Rates(Config(name="n", data=Path(), requests_per_minute=6), lambda: now_s)
    scout = Caller("scout", Role.AGENT, space="red")
    for passing, pause_s in (6, 10), (1, 25), (2, 3600), (6, 0):
        for _ in range(passing):
            rates.take_request(scout)
        with pytest.raises(TooManyOpen, match="6 requests a minute") as refused:
            rates.take_request(scout._replace(issued_ms=5))
        assert refused.value.retry_after_s == (5 if passing == 2 else 10)
        now_s += pause_s
    for other in (scout._replace(space="blue"), scout._replace(name="b"), *[OWNER] * 7):
        rates.take_request(other)


def test_a_node_answers_429_and_the_client_waits_as_long_as_it_is_told(tmp_path, monkeypatch):
    class Slept(Exception):
        pass

    async def sleep(_, seconds):
        raise Slept(seconds)

    monkeypatch.setattr(BlockingTransport, "sleep", sleep)
    options = ["--requests-per-minute", "2", "--mib-per-hour", "1"]
    with Guarded(tmp_path, options=options) as cluster:
        reader, writer = cluster.caller("reader"), cluster.caller("scout")
        # The second and the third are kept replies.
        replies = [reader.request("GET", "/v1/claims/c") for _ in range(3)]
        assert [it.status for it in replies] == [200, 200, 429]
        with Client(reader.node.url, token=reader.token, timeout=60) as client:
            with pytest.raises(Slept) as slept:
                client.claim("c")
            assert 1 < slept.value.args[0] < int(replies[-1].headers["Retry-After"]) + 1

        writer.write("opinions", bulky(8))
        with Client(writer.node.url, token=writer.token) as client:
            with pytest.raises(TooManyOpen, match="1 MiB of writes an hour") as refused:
                client.say("more", True)
            assert refused.value.retry_after_s > 3000
        assert cluster.caller("other").get("status")["records"] == 8
