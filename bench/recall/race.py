"""Stores and recalls beside mem0, with the same ONNX file, one conversation after the other.

    uv run --with mem0ai==2.2.1 --with fastembed --with spacy python -m bench.recall.race FOLDER

It needs spaCy's en_core_web_sm. mem0 runs in this process on a local Qdrant, with hybrid search and
no LLM. Gerede runs as a node, and is called over HTTP.
"""

import argparse
import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

from bench.recall import conversations
from bench.recall.node import await_vectors, recalling_node

MODEL = "Xenova/all-MiniLM-L6-v2"


class System(NamedTuple):
    # Returns once the texts can be found.
    store: Callable[[list[str]], object]
    recall: Callable[[str], list[str]]


@contextmanager
def gerede(is_batched: bool) -> Iterator[System]:
    with recalling_node(MODEL) as client:

        def store(texts: list[str]) -> None:
            if is_batched:
                client.write_many("memories", ({"text": it} for it in texts))
            else:
                for text in texts:
                    client.write("memories", {"text": text})
            await_vectors(client)

        yield System(store, lambda question: [it.text for it in client.recall(question)])


@contextmanager
def mem0(is_batched: bool) -> Iterator[System]:
    from fastembed import SparseTextEmbedding
    from mem0 import Memory
    from spacy.lang.en import STOP_WORDS

    with TemporaryDirectory() as folder:
        store = {"path": folder, "on_disk": True, "embedding_model_dims": 384}
        memory = Memory.from_config(
            {
                "embedder": {"provider": "fastembed", "config": {"model": MODEL}},
                "vector_store": {"provider": "qdrant", "config": store},
                # It is never called.
                "llm": {"provider": "openai", "config": {"api_key": "none"}},
                "history_db_path": f"{folder}/history.db",
            }
        )
        # All that it would download is a list of stop words. If that fails, it searches by vector
        # alone and only logs a warning.
        memory.vector_store._bm25_encoder = SparseTextEmbedding(
            "Qdrant/bm25", specific_model_path=folder, stopwords=STOP_WORDS
        )

        def add(texts: list[str]) -> None:
            messages = [{"role": "user", "content": it} for it in texts]
            for batch in [messages] if is_batched else [[it] for it in messages]:
                memory.add(batch, user_id="u", infer=False)

        def search(question: str) -> list[str]:
            found = memory.search(question, top_k=10, filters={"user_id": "u"})
            return [it["memory"] for it in found["results"]]

        yield System(add, search)


def prepare_mem0(home: str) -> None:
    os.environ |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": home}
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    TextEmbedding.add_custom_model(
        MODEL, PoolingType.MEAN, True, ModelSource(hf=MODEL), 384, "onnx/model_quantized.onnx"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--batched", action="store_true", help="one call for a conversation")
    parser.add_argument("--first", type=int, help="only so many conversations")
    arguments = parser.parse_args()
    every = conversations.read(arguments.folder)[: arguments.first]
    storing, recalling, hits = Counter(), Counter(), {gerede: [], mem0: []}
    with TemporaryDirectory() as home:
        prepare_mem0(home)
        for conversation in every:
            for system in hits:
                with system(arguments.batched) as (store, recall):
                    # Each loads what it needs before it is timed.
                    store(["A first memory."])
                    recall("A first question?")
                    start = perf_counter()
                    store(list(conversation.turns.values()))
                    storing[system] += (stored := perf_counter()) - start
                    hits[system] += conversation.hits(recall)
                    recalling[system] += perf_counter() - stored
    turns = sum(len(it.turns) for it in every)
    for system, own in hits.items():
        times = f"{1000 * storing[system] / turns:.1f} ms a turn"
        times += f", {1000 * recalling[system] / len(own):.1f} ms a question"
        print(f"{system.__name__:8}{conversations.shares(own)}% of the evidence, {times}")
    for name, seconds in (("Storing", storing), ("Recalling", recalling)):
        print(f"{name}: {seconds[mem0] / seconds[gerede]:.1f} times as fast")


if __name__ == "__main__":
    main()
