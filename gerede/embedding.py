"""A sentence-embedding model on ONNX Runtime, which `gerede[semantic]` brings."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from hashlib import file_digest
from pathlib import Path
from typing import TYPE_CHECKING

from gerede.errors import SetupError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# As the usual exports have them. The quantised one is twice as fast, and finds as much.
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_MAX_TOKENS = 256
_MOST_THREADS = 4


class Embedder:
    """The mean of a text's token vectors, as sentence-transformers models are trained to give."""

    def __init__(self, model: str) -> None:
        """`model` is a folder, or else a name on the Hugging Face Hub."""
        self._pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS), "embedding")
        try:
            import onnxruntime
            import tokenizers

            folder = _folder(model)
            weights = next((it for name in _WEIGHTS if (it := folder / name).is_file()), None)
            if weights is None or not (folder / _TOKENIZER).is_file():
                raise FileNotFoundError(f"it needs {_TOKENIZER}, and {' or '.join(_WEIGHTS)}")
            tokenizer = tokenizers.Tokenizer.from_file(folder / _TOKENIZER)
            tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(_MAX_TOKENS)
            self._tokenizer = tokenizer.compile()
            onnxruntime.disable_telemetry_events()
            options = onnxruntime.SessionOptions()
            # Texts go side by side instead, which is quicker for small models.
            options.intra_op_num_threads = 1
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            self._inputs = {it.name for it in self._session.get_inputs()}
            self.embed(["a trial"])
        except ImportError as error:
            raise SetupError(f"a model needs Gerede's extra, gerede[semantic]: {error}") from None
        # These libraries have no common base for their errors.
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise SetupError(f"cannot load the model {model!r}: {cause}") from None
        with weights.open("rb") as file:
            # Vectors are good for as long as this stays the same.
            self.name = file_digest(file, "sha256").hexdigest()

    def embed(self, texts: Sequence[str]) -> "NDArray[np.float32]":
        """A row of length 1 for each. It blocks, and threads may call it at once."""
        import numpy as np

        return np.array(list((self._pool.map if len(texts) > 1 else map)(self._embed, texts)))

    def _embed(self, text: str) -> "NDArray[np.float32]":
        import numpy as np

        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        [tokens], *_ = self._session.run(None, {name: given[name] for name in self._inputs})
        mean: NDArray[np.float32] = tokens.mean(axis=0, dtype=np.float32)
        return mean / np.linalg.norm(mean)


def _folder(model: str) -> Path:
    if (folder := Path(model).expanduser()).is_dir():
        return folder
    if model.startswith(("/", ".", "~")):
        raise FileNotFoundError("there is no such folder")
    from huggingface_hub import snapshot_download

    for weights in _WEIGHTS:
        folder = Path(snapshot_download(model, allow_patterns=[_TOKENIZER, weights]))
        if (folder / weights).is_file():
            break
    return folder
