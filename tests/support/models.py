"""The smallest embedding model, from the Hugging Face Hub."""

import pytest

MODEL = "Xenova/all-MiniLM-L6-v2"


@pytest.fixture(scope="session")
def model_folder():
    from huggingface_hub import snapshot_download

    return snapshot_download(MODEL, allow_patterns=["tokenizer.json", "onnx/model_quantized.onnx"])
