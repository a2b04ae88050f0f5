"""What the node counts for Prometheus. No label holds text that came from a user."""

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)

from gerede.replies import Upkeep

_SECONDS = (0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 5, 30)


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

        self._request_seconds = histogram(
            "request_seconds", "Requests, and the time they took", "method", "route", "status"
        )
        self._by_labels: dict[tuple[str, str, int], Histogram] = {}
        self.commit_seconds = histogram("commit_seconds", "Group commits, and the time they took")
        self.records = gauge("records", "Distinct records held")
        self.unread_records = gauge("unread_records", "Records that this version cannot read")
        self.damaged_records = gauge(
            "damaged_records", "Records lost to the disk, and not yet back"
        )
        repairs = counter("repairs", "Files that were found damaged and made again", "file")
        scrubs = counter("scrubs", "Checks of the whole log that found it sound")
        self._upkeep = scrubs, repairs.labels("log"), repairs.labels("views")
        self._counted = 0, 0, 0
        self.open_waits = gauge("open_waits", "Long polls and streams that are open")
        self.alarms = gauge("alarms", "Agents for which an alarm stands", "alarm")
        self.name_clashes = gauge("name_clashes", "Names under which two nodes are running")
        gossip_bytes = counter("gossip_bytes", "Bytes of gossip, before TLS", "direction")
        self.bytes_sent = gossip_bytes.labels("sent")
        self.bytes_received = gossip_bytes.labels("received")
        self.gossip_rounds = counter("gossip_rounds", "Reconciliation rounds finished")
        self.peer_up = gauge("peer_up", "Whether a peer can be reached", "peer")
        self.peer_lag_seconds = gauge(
            "peer_lag_seconds", "Time since this node last had all that a peer had", "peer"
        )
        self.peer_clock_skew_seconds = gauge(
            "peer_clock_skew_seconds", "How far a peer's clock is ahead of ours", "peer"
        )

    def count_upkeep(self, upkeep: Upkeep) -> None:
        counts = upkeep.scrubs, upkeep.log_repairs, upkeep.views_repairs
        for counter, now, before in zip(self._upkeep, counts, self._counted, strict=True):
            counter.inc(now - before)
        self._counted = counts

    def request(self, method: str, route: str, status: int, seconds: float) -> None:
        labels = method, route, status
        histogram = self._by_labels.get(labels)
        if histogram is None:
            histogram = self._by_labels[labels] = self._request_seconds.labels(*labels)
        histogram.observe(seconds)
