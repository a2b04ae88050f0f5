"""A topic belongs to a question, so that no source can pick one for its own word alone."""

from collections import Counter

from gerede.records.kinds import Row, Statement

# By source: the id and the topic of the latest record in which it named one.
Topics = dict[str, tuple[str, str]]


def name_topic(topics: Topics, record: Statement | Row) -> None:
    assert record.topic
    topics[record.source] = max(topics.get(record.source, ("", "")), (record.id, record.topic))


def topic_of(topics: Topics) -> str | None:
    """The one that most sources name, and of those the one named first."""
    if not topics:
        return None
    return Counter(topic for _, topic in sorted(topics.values())).most_common(1)[0][0]
