"""Records to write, and the checks that most fault tests end with."""

from base64 import b64encode
from random import Random

CASE_TYPE = {"source": "admin", "name": "t", "slots": {"s": {}}}


def vote(claim="c", **more):
    return {"source": "scout", "claim": claim, "vote": True} | more


def row(value, **more):
    return {"source": "scout", "type": "t", "case": "c", "slot": "s", "value": value} | more


def bulky(count, size=250_000):
    """Opinions of about this many bytes each, which do not compress much."""
    note = b64encode(Random(size).randbytes(size * 3 // 4)).decode()
    return [vote(f"bulky-{n}", note=note) for n in range(count)]


def assert_whole(cluster):
    """Waits for the running nodes to converge. All their answers must equal a rebuild's."""

    def held():
        return {api.get("status")["digest"] for api in cluster.running}

    before = None
    # A node may write a fit meanwhile, and answers are only comparable on the same records.
    while before != held():
        cluster.converge()
        before = held()
        digests = {
            api.bytes("answers", "digest", rebuild=it) for api in cluster.running for it in (0, 1)
        }
        before = before if len(before) == 1 else None
    assert len(digests) == 1
