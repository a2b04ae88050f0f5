"""Every route. Dispatch, access, metrics and the API's description all read this one list."""

from gerede_node.api import (
    console,
    evaluation,
    knowledge,
    manual,
    operations,
    reads,
    streams,
    writes,
)
from gerede_node.api.calls import Route

ROUTES: list[Route] = [
    *writes.routes(),
    *reads.ROUTES,
    *evaluation.ROUTES,
    *knowledge.ROUTES,
    *streams.ROUTES,
    *operations.ROUTES,
    *manual.ROUTES,
    *console.ROUTES,
]
