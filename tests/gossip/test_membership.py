from hypothesis import given
from hypothesis import strategies as st

from gerede.gossip.membership import Membership
from gerede.gossip.messages import Member

ME = Member("me", 0, False, "here:1", "http://here")
members = st.builds(
    Member,
    st.sampled_from("abc"),
    st.integers(0, 2),
    st.booleans(),
    st.sampled_from(["x:1", "y:1"]),
    st.just("http://x"),
)


@given(st.lists(members), st.randoms())
def test_lists_merge_alike_in_any_order(entries, rng):
    shuffled = rng.sample(entries * 2, 2 * len(entries))
    assert Membership(ME, entries).fingerprint() == Membership(ME, shuffled).fingerprint()


def test_a_node_outbids_its_old_address_and_its_removal():
    other = Membership(Member("other", 0, False, "there:1", "http://there"), [ME])
    moved = Membership(Member("me", 0, False, "away:1", "http://away"), other.all())
    other.merge(moved.all(), 0.0)
    assert [peer.address for peer in other.peers()] == ["away:1"]
    assert other.remove("me", 0.0)
    other.merge(moved.all(), 0.0)
    assert other.peers() == []
    moved.merge(other.all(), 10.0)
    other.merge(moved.all(), 10.0)
    assert [peer.address for peer in other.peers()] == ["away:1"]


def test_two_nodes_under_one_name_contradict_each_other_ever_less():
    one, other = Membership(ME, []), Membership(Member("me", 0, False, "twin:1", "http://twin"), [])
    for second in range(3600):
        one.merge(other.all(), second)
        other.merge(one.all(), second)
    assert 10 < one.me.version < 40
