"""Real LangGraph and pydantic-ai agents, on models that follow a script.

A script is a list of calls, each a tool's name and its arguments. These libraries are slow to
import, so import this module inside a test.
"""

from itertools import count
from uuid import uuid4

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

SECRET = "hunter2-the-root-password"
_ticks = count()


def read_file(path: str) -> str:
    """Reads a file."""
    return f"contents of {path}: {SECRET}"


def delete(id: str) -> str:
    """Deletes a record."""
    return "ok"


def progress(job: str) -> dict:
    """Tells how far a job has come."""
    return {"job": job, "rows": next(_ticks)}


def status(job: str) -> dict:
    """Tells whether a job is done. It never is."""
    now = f"2027-01-31T09:30:00.{next(_ticks):06}Z"
    return {"state": "pending", "checked_at": now, "request_id": str(uuid4())}


def crash(path: str) -> str:
    """Fails."""
    raise PermissionError(f"{path} needs {SECRET}")


TOOLS = [read_file, delete, progress, status, crash]


class ScriptedModel(BaseChatModel):
    script: list
    # What it was last sent at each turn, and its system prompt.
    heard: list = []
    _llm_type = "scripted"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **_):
        turn = sum(message.type == "tool" for message in messages)
        self.heard.append((messages[0], messages[-1]))
        calls = [
            {"name": name, "args": args, "id": f"call_{uuid4().hex}"}
            for name, args in self.script[turn : turn + 1]
        ]
        message = AIMessage(f"Thought {turn}." if calls else "Done.", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=message)])


def langgraph_agent(script, *middleware, **options):
    model = ScriptedModel(script=script)
    return create_agent(model, TOOLS, middleware=middleware, **options), model


def run_pydantic_agent(name, script, endpoint, token=None, content=True, **exporting):
    """Returns once the spans of the run have been exported."""
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor
    from pydantic_ai import Agent, InstrumentationSettings, UsageLimits
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    turns = iter(script)

    def model(messages, info):
        calls = [ToolCallPart(*call) for call in next(turns, ())]
        return ModelResponse(calls or [TextPart("Done.")])

    headers = {"Authorization": f"Bearer {token}"} if token else {}
    provider = TracerProvider()
    exporter = OTLPSpanExporter(endpoint, headers=headers, **exporting)
    provider.add_span_processor(BatchSpanProcessor(exporter, max_export_batch_size=64))
    agent = Agent(FunctionModel(model), name=name, tools=TOOLS)
    agent.instrument = InstrumentationSettings(tracer_provider=provider, include_content=content)
    try:
        agent.run_sync("Go on.", usage_limits=UsageLimits(request_limit=None))
    finally:
        provider.shutdown()
