"""The route that tells how often a case type's fused slots are right."""

from gerede.model.evaluation import Evaluation
from gerede.records.blocks import encode
from gerede.store.evaluation import evaluate
from gerede_node.api.calls import Call, Reply
from gerede_node.api.reading import Read, get, views_for


async def _evaluation(call: Call[Read]) -> Reply:
    views = views_for(call)
    # It visits every resolved case, and none of its work outlives it, so it has no deadline.
    with call.quotas.surveys.hold(call.caller):
        return Reply(encode(await call.node.slicer.run(evaluate(views, call.names[0]))))


ROUTES = [
    get(
        "/v1/case-types/{type}/evaluation",
        "Each fused slot's cross-validated accuracy, and the sharpness to use.",
        Evaluation,
        _evaluation,
    )
]
