"""Runs a sentence model on whole texts, which is slower and finer than its token table."""

import os
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import CompiledTokenizer, Tokenizer

from seedcrawl.analysis.topics.bert import Bert
from seedcrawl.analysis.topics.judgement import Floats
from seedcrawl.analysis.topics.model_files import FOLDER_HINT, WEIGHTS, find_model
from seedcrawl.core.errors import SeedcrawlError

PAGE_TOKENS = 128
_BATCH_TOKENS = 256
_TOKENS_OF_A_RUN = 12  # Starting the model costs as much as this many more tokens.
_CHARACTERS_PER_TOKEN = 12  # More than any real text has, so that cutting there loses nothing.


class SentenceModel:
    """Embeds texts as unit vectors, from any thread.

    The model's files are found at once, or `ModelUnavailableError` is raised. They are read on
    first use.
    """

    def __init__(self, name: str, tokenizer: CompiledTokenizer | None = None) -> None:
        self.name = name
        self._files = find_model(name)
        self._tokenizer = tokenizer
        self._network: Bert | OnnxNetwork | None = None
        self._loading = threading.Lock()

    def embed(self, texts: Sequence[str], tokens: int = PAGE_TOKENS) -> Floats:
        """Returns a unit row for the first ``tokens`` tokens of each text."""
        if not texts:
            return self.embed([""])[:0]
        tokenizer, network = self._load()
        rows = [_first_tokens(tokenizer, text, tokens) for text in texts]
        # An 8-bit model scales a batch as a whole, so a text's vector would depend on its company.
        batches = list(_batches(rows, _BATCH_TOKENS if isinstance(network, Bert) else 1))
        with blaming(self._files.network):
            parts = [network.embed(np.array([rows[n] for n in each], np.int64)) for each in batches]
        return _in_order(parts, batches)

    def embed_roughly(self, texts: Sequence[str]) -> Floats:
        """Works like ``embed`` for short texts, at under half the cost, by padded batches.

        A vector then depends a little on its company, so it is not one to store.
        """
        tokenizer, network = self._load()
        if isinstance(network, Bert) or not texts:
            return self.embed(texts)
        rows = [_first_tokens(tokenizer, text, PAGE_TOKENS) for text in texts]
        batches = list(_padded_batches(rows))
        with blaming(self._files.network):
            parts = [network.embed_padded([rows[n] for n in batch]) for batch in batches]
        return _in_order(parts, batches)

    def embed_page(self, title: str, text: str) -> Floats:
        """Returns the vector that a collection stores for a page."""
        vector: Floats = self.embed([f"{title}\n{text[: PAGE_TOKENS * _CHARACTERS_PER_TOKEN]}"])[0]
        return vector

    def _load(self) -> "tuple[CompiledTokenizer, Bert | OnnxNetwork]":
        with self._loading:
            if self._tokenizer is None:
                self._tokenizer = read_tokenizer(self._files.tokenizer)
            if self._network is None:
                self._network = open_network(self._files.network, threads=1)
            return self._tokenizer, self._network


class OnnxNetwork:
    """A sentence model in an ONNX file. With ``threads`` at 0, it uses every core."""

    def __init__(self, path: Path, threads: int) -> None:
        # Its official builds report their use to Microsoft, from the moment that they load.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime  # Some machines have no wheel for it, and `Bert` needs none.

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # Failures arrive as exceptions; don't print them as well.
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(
            path, options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [wanted.name for wanted in self._session.get_inputs()]

    def embed(self, ids: NDArray[np.int64]) -> Floats:
        """Returns a vector for each row of token ids."""
        output = self._run(ids, np.ones_like(ids))
        return output.mean(axis=1) if output.ndim == 3 else output

    def embed_padded(self, rows: Sequence[list[int]]) -> Floats:
        """Works like ``embed``, for rows of any lengths."""
        if "attention_mask" not in self._inputs:
            return np.concatenate([self.embed(np.array([row], np.int64)) for row in rows])
        lengths = np.array([len(row) for row in rows])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(rows)
        output = self._run(ids, mask.astype(np.int64))
        return output.mean(axis=1, where=mask[:, :, None]) if output.ndim == 3 else output

    def _run(self, ids: NDArray[np.int64], mask: NDArray[np.int64]) -> Floats:
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        output: Floats = self._session.run(None, {name: inputs[name] for name in self._inputs})[0]
        return output.astype(np.float32, copy=False)


def _first_tokens(tokenizer: CompiledTokenizer, text: str, count: int) -> list[int]:
    text = text[: count * _CHARACTERS_PER_TOKEN].encode(errors="replace").decode()
    ids = tokenizer.encode(text, padding=None, truncation=None).ids or [0]
    return ids if len(ids) <= count else [*ids[: count - 1], ids[-1]]


def _batches(rows: Sequence[list[int]], most_tokens: int) -> Iterator[list[int]]:
    """Yields the numbers of rows that are equally long, and so need no padding."""
    by_length = defaultdict(list)
    for number, row in enumerate(rows):
        by_length[len(row)].append(number)
    for length, numbers in by_length.items():
        size = max(most_tokens // length, 1)
        yield from (numbers[start : start + size] for start in range(0, len(numbers), size))


def _padded_batches(rows: Sequence[list[int]]) -> Iterator[list[int]]:
    """Yields the numbers of rows that are cheaper to pad to one length than to run apart."""
    batch: list[int] = []
    for number in sorted(range(len(rows)), key=lambda number: len(rows[number])):
        if batch:
            length = len(rows[number])
            padding = len(batch) * (length - len(rows[batch[-1]]))
            if padding > _TOKENS_OF_A_RUN or len(batch) * length > _BATCH_TOKENS:
                yield batch
                batch = []
        batch.append(number)
    yield batch


def _in_order(parts: Sequence[Floats], batches: Sequence[list[int]]) -> Floats:
    """Returns the batches' vectors as unit rows, by their numbers."""
    vectors: Floats = np.concatenate(parts)[np.argsort(np.concatenate(batches))]
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return vectors


def open_network(path: Path, threads: int = 0) -> Bert | OnnxNetwork:
    """Opens a model's safetensors or ONNX file."""
    with blaming(path):
        return Bert(path) if path.name == WEIGHTS else OnnxNetwork(path, threads)


def read_tokenizer(path: Path) -> CompiledTokenizer:
    """Reads a tokenizer.json file."""
    with blaming(path, "a tokenizer"):
        return Tokenizer.from_str(path.read_text(encoding="utf-8")).compile()


@contextmanager
def blaming(path: Path, kind: str = "a sentence model that fits its tokenizer") -> Iterator[None]:
    """Turns a failure to use a model's file into an error that names the file."""
    try:
        yield
    except Exception as error:  # The libraries' errors share no narrower base.
        raise SeedcrawlError(f"{path} is not {kind}: {error}. {FOLDER_HINT}") from error
