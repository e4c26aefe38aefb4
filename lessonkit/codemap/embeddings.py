"""Text to vectors, on this machine: all-MiniLM-L6-v2, quantized, through onnxruntime."""

import functools
import os
import sys
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from lessonkit.errors import LessonkitError
from lessonkit.paths import home

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Vectors = NDArray[np.float32]

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
WINDOW = 254  # The model was trained on 256 tokens, two of which mark the start and the end.


def is_fetched() -> bool:
    """Whether the embedding model can be used without a download."""
    return all((_folder() / name).is_file() for name in FILES)


def _folder() -> Path:
    chosen = os.environ.get("LESSONKIT_EMBEDDINGS")
    return Path(chosen).expanduser().absolute() if chosen else home() / "models" / "embeddings"


def model_folder() -> Path:
    """The folder that holds the embedding model, which is downloaded if it is not there yet."""
    folder, chosen = _folder(), os.environ.get("LESSONKIT_EMBEDDINGS")
    missing = [name for name in FILES if not (folder / name).is_file()]
    if missing and chosen:
        raise LessonkitError(
            f"LESSONKIT_EMBEDDINGS names {folder}, which has no {missing[0]}.",
            f"Point it at a copy of {REPOSITORY}, or unset it to download that model.",
        )
    if missing:
        _download(missing, folder)
    return folder


def _download(names: list[str], folder: Path) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    print(f"Downloading the embedding model {REPOSITORY} (24 MB, once).", file=sys.stderr)
    try:
        for name in names:
            hf_hub_download(REPOSITORY, name, revision=REVISION, local_dir=folder, token=False)
    except Exception as error:  # The hub, its HTTP client and the disk each have their own kinds.
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise LessonkitError(
            f"Could not download the embedding model {REPOSITORY}: {reason}",
            "Check your connection and disk space and try again, "
            "or set LESSONKIT_EMBEDDINGS to a folder that holds the model.",
        ) from error


class Embedder:
    """A loaded model. `embedder()` gives the one that this process shares."""

    def __init__(self, folder: Path) -> None:
        os.environ["ORT_TELEMETRY_DISABLED"] = os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = 1  # A text to each core beats all cores on one text.
        try:
            vocabulary, weights = ((folder / name).read_bytes() for name in FILES)
            tokenizer = Tokenizer.from_str(vocabulary.decode())
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        except Exception as error:  # Both libraries raise bare Exceptions.
            raise LessonkitError(
                f"The embedding model in {folder} is damaged.",
                "Delete that folder and download or copy the model again.",
            ) from error
        tokenizer.padding = tokenizer.truncation = None  # The file asks to pad and cut at 128.
        self._tokenizer = tokenizer.compile()
        self.fingerprint = f"{zlib.crc32(weights, zlib.crc32(vocabulary)):08x}"

    def embed(self, texts: Sequence[str]) -> "Vectors":
        """One row of length 1 for each text."""
        import numpy as np

        # Batches would need padding, and would make a text's quantized vector vary with the others.
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            return np.array(list(pool.map(self._vector, texts)), dtype=np.float32)

    def _vector(self, text: str) -> "Vectors":
        """The mean of the tokens' vectors. A long text is read a window at a time, not cut."""
        import numpy as np

        start, *tokens, end = self._tokenizer.encode(text).ids
        states = []
        for offset in range(0, len(tokens) or 1, WINDOW):
            ids = np.array([[start, *tokens[offset : offset + WINDOW], end]], dtype=np.int64)
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            states.append(self._session.run(None, inputs)[0][0].sum(axis=0))
        total = np.sum(states, axis=0)
        vector: Vectors = total / np.linalg.norm(total)
        return vector


_load = functools.lru_cache(maxsize=1)(Embedder)


def embedder() -> Embedder:
    """The embedding model, loaded on first use."""
    if not find_spec("onnxruntime"):
        raise LessonkitError(
            "Search by meaning needs ONNX Runtime, which is not installed for this Python.",
            "Install Python 3.14 beside this one, and run `python start.py` again.",
        )
    return _load(model_folder())


def embed(texts: Sequence[str]) -> "Vectors":
    """Turn each text into 384 numbers. Texts that mean much the same get similar numbers."""
    return embedder().embed([texts] if isinstance(texts, str) else texts)
