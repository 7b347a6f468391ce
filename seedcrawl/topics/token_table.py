"""Running a sentence model once over its vocabulary, to get a vector for every token."""

import sys
from collections.abc import Iterable

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track
from tokenizers import CompiledTokenizer, Tokenizer

from seedcrawl.errors import SeedcrawlError
from seedcrawl.topics.model_files import FOLDER_HINT, ModelFiles

_BATCH = 256


def build_token_table(files: ModelFiles) -> NDArray[np.float16]:
    """One row for each token id: the model's embedding of a sentence of that token alone."""
    try:
        tokenizer = Tokenizer.from_file(files.tokenizer).compile()
    except Exception as error:  # Neither library's errors share a narrower base.
        raise SeedcrawlError(
            f"{files.tokenizer} is not a tokenizer: {error}. {FOLDER_HINT}"
        ) from error
    try:
        return _embed_vocabulary(tokenizer, _open_session(files))
    except Exception as error:
        raise SeedcrawlError(
            f"{files.network} is not a sentence model that fits its tokenizer: {error}. "
            f"{FOLDER_HINT}"
        ) from error


def _open_session(files: ModelFiles) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Failures arrive as exceptions; don't print them as well.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(files.network, options, providers=["CPUExecutionProvider"])


def _embed_vocabulary(
    tokenizer: CompiledTokenizer, session: onnxruntime.InferenceSession
) -> NDArray[np.float16]:
    frame = tokenizer.encode("", padding=None, truncation=None).ids  # Such as [CLS] [SEP].
    size = tokenizer.get_vocab_size()
    sentences = np.array([[*frame[:1], token, *frame[1:]] for token in range(size)], np.int64)
    wanted = [model_input.name for model_input in session.get_inputs()]
    rows = []
    for start in _with_progress(range(0, size, _BATCH)):
        ids = sentences[start : start + _BATCH]
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        output = session.run(None, {name: inputs[name] for name in wanted})[0]
        rows.append(output.mean(axis=1) if output.ndim == 3 else output)
    return np.concatenate(rows).astype(np.float16)


def _with_progress(steps: range) -> Iterable[int]:
    description = "Preparing the model (first use only)"
    console = Console(stderr=True)
    if console.is_terminal:
        return track(steps, description, console=console, transient=True)
    print(f"{description}...", file=sys.stderr, flush=True)
    return steps
