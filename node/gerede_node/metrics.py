"""What the node counts for Prometheus. No label but `space` holds text that came from a user."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from time import monotonic
from typing import NamedTuple

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Metric,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector

from gerede.model.trust import ALARMS
from gerede.records.roles import DEFAULT_SPACE
from gerede.replies import Status

_STARTED_S = monotonic()
# A histogram for each space would be too large, so the named ones share this label.
_OTHERS = "*"
_SECONDS = (0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 5, 30)


class Reading(NamedTuple):
    """A space, as it is at a scrape."""

    status: Status
    alarms: Mapping[str, list[str]]
    waits: int


Samples = Callable[[Reading], list[tuple[dict[str, str], int]]]
_OF_A_SPACE: dict[str, tuple[str, Samples]] = {
    "records": ("Distinct records held", lambda it: [({}, it.status.records)]),
    "unread_records": (
        "Records that this version cannot read",
        lambda it: [({}, it.status.unread)],
    ),
    "damaged_records": (
        "Records lost to the disk, and not yet back",
        lambda it: [({}, sum(each.records for each in it.status.damaged))],
    ),
    "pending_erasures": (
        "Erasures and expiries that have yet to be carried out",
        lambda it: [({}, len(it.status.erasing))],
    ),
    "open_waits": ("Long polls and streams that are open", lambda it: [({}, it.waits)]),
    "alarms": (
        "Agents for which an alarm stands",
        lambda it: [({"alarm": a}, sum(a in each for each in it.alarms.values())) for a in ALARMS],
    ),
    "scrubs_total": (
        "Checks of the whole log that found it sound",
        lambda it: [({}, it.status.upkeep.scrubs)],
    ),
    "repairs_total": (
        "Files that were found damaged and made again",
        lambda it: [
            ({"file": "log"}, it.status.upkeep.log_repairs),
            ({"file": "views"}, it.status.upkeep.views_repairs),
        ],
    ),
}


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def gauge(name: str, about: str, *labels: str) -> Gauge:
            return Gauge(name, about, labels, "gerede", registry=registry)

        def counter(name: str, about: str, *labels: str) -> Counter:
            return Counter(name, about, labels, "gerede", registry=registry)

        def histogram(name: str, about: str, *labels: str) -> Histogram:
            return Histogram(name, about, labels, "gerede", registry=registry, buckets=_SECONDS)

        registry.register(requests := _Requests())
        self.request = requests.count
        self._commit_seconds = histogram(
            "commit_seconds", "Group commits, and the time they took", "space"
        )
        self._commits = self._commit_seconds.labels("")
        self._name_clashes = gauge("name_clashes", "Names under which two nodes are running")
        gossip_bytes = counter("gossip_bytes", "Bytes of gossip, before TLS", "direction")
        self.bytes_sent = gossip_bytes.labels("sent")
        self.bytes_received = gossip_bytes.labels("received")
        self.gossip_rounds = counter("gossip_rounds", "Reconciliation rounds finished")
        self._peer_up = gauge("peer_up", "Whether a peer can be reached", "peer")
        self._peer_lag_seconds = gauge(
            "peer_lag_seconds", "Time since this node last had all that a peer had", "peer"
        )
        self._peer_clock_skew_seconds = gauge(
            "peer_clock_skew_seconds", "How far a peer's clock is ahead of ours", "peer"
        )

    def commit(self, space: str, seconds: float) -> None:
        is_default = space == DEFAULT_SPACE
        (self._commits if is_default else self._commit_seconds.labels(_OTHERS)).observe(seconds)

    def note_peers(self, status: Status, caught_up_s: Mapping[str, float]) -> None:
        self._name_clashes.set(len(status.clashes))
        for gauge in (self._peer_up, self._peer_lag_seconds, self._peer_clock_skew_seconds):
            gauge.clear()
        for peer in status.peers:
            self._peer_up.labels(peer.node).set(peer.state == "alive")
            lag_s = monotonic() - caught_up_s.get(peer.node, _STARTED_S)
            self._peer_lag_seconds.labels(peer.node).set(lag_s)
            if peer.clock_skew_ms is not None:
                self._peer_clock_skew_seconds.labels(peer.node).set(peer.clock_skew_ms / 1000)

    def show(self, spaces: Sequence[Reading], with_node: bool, with_others: bool) -> bytes:
        """The default space's samples have no `space`."""
        families = [*_of_spaces(spaces), *(self.registry.collect() if with_node else ())]
        for family in families:
            family.samples = [
                it._replace(
                    labels={
                        name: text for name, text in it.labels.items() if text or name != "space"
                    }
                )
                for it in family.samples
                if with_others or it.labels.get("space") != _OTHERS
            ]
        return generate_latest(_Collected(families))


class _Requests(Collector):
    """A `Histogram` takes two locks and walks its buckets for each request."""

    def __init__(self) -> None:
        # By labels: the count in each bucket, and last the sum.
        self._tallies: dict[tuple[str, str, str, int], list[float]] = defaultdict(
            lambda: [0.0] * (len(_SECONDS) + 2)
        )

    def count(self, space: str, method: str, route: str, status: int, seconds: float) -> None:
        is_default = space == DEFAULT_SPACE and not route.startswith("/v1/spaces")
        tally = self._tallies["" if is_default else _OTHERS, method, route, status]
        tally[bisect_left(_SECONDS, seconds)] += 1
        tally[-1] += seconds

    def collect(self) -> list[Metric]:
        about, labels = "Requests, and the time they took", ("space", "method", "route", "status")
        family = HistogramMetricFamily("gerede_request_seconds", about, labels=labels)
        bounds = [*(str(float(it)) for it in _SECONDS), "+Inf"]
        for values, (*counts, sum) in self._tallies.items():
            buckets = list(zip(bounds, accumulate(counts), strict=True))
            family.add_metric(list(map(str, values)), buckets, sum)
        return [family]


class _Collected(Collector):
    def __init__(self, families: list[Metric]) -> None:
        self._families = families

    def collect(self) -> list[Metric]:
        return self._families


def _of_spaces(spaces: Sequence[Reading]) -> Iterator[Metric]:
    for name, (about, samples) in _OF_A_SPACE.items():
        kind = "counter" if name.endswith("_total") else "gauge"
        family = Metric(f"gerede_{name.removesuffix('_total')}", about, kind)
        for reading in spaces:
            space = {"space": "" if reading.status.space == DEFAULT_SPACE else reading.status.space}
            for labels, value in samples(reading):
                family.add_sample(f"gerede_{name}", space | labels, value)
        yield family
