"""Text as a vector: the weighted sum of its tokens' vectors."""

import logging
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import tokenizers
from numpy.typing import NDArray
from scipy.sparse import csr_array

from seedcrawl.topics.model_files import (
    ModelFiles,
    ModelUnavailableError,
    files_from_hub,
    files_in_folder,
    is_hub_name,
)
from seedcrawl.topics.table_cache import TokenTable, cached_table

logger = logging.getLogger(__name__)

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
NO_MODEL = "keywords"

Floats = NDArray[np.float32]


class WordVectors:
    """Embeds text with a model's token table, without running the model."""

    def __init__(self, name: str, table: TokenTable) -> None:
        self.name = name
        tokenizers.set_max_threads(1)  # On short texts, a pool spends more CPU than it saves.
        self._tokenizer = tokenizers.Tokenizer.from_str(table.tokenizer_json).compile()
        rows = table.rows.astype(np.float32)
        rows -= rows.mean(axis=0)
        rank = np.maximum(np.arange(len(rows)) - 1990, 0)
        rows = unit_rows(rows) * (rank / (rank + 1000)).astype(np.float32)[:, None]
        self._rows = rows

    def embed(self, texts: Sequence[str]) -> Floats:
        """One unit row for each text; a zero row for a text with no tokens."""
        encodings = self._tokenizer.encode_batch(
            list(texts), add_special_tokens=False, padding=None, truncation=None
        )
        ids = [encoding.ids for encoding in encodings]
        ends = np.cumsum([0, *map(len, ids)])
        columns = np.fromiter(chain.from_iterable(ids), np.int64, ends[-1])
        bags = csr_array(
            (np.ones(len(columns), np.float32), columns, ends), (len(texts), len(self._rows))
        )
        return unit_rows(bags @ self._rows)


def unit_rows(rows: Floats) -> Floats:
    """Rows scaled to length one. Zero rows stay zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    scaled: Floats = rows / np.maximum(lengths, 1e-12)[:, None]
    return scaled


def load_vectors(model: str = DEFAULT_MODEL) -> WordVectors | None:
    """Load a Hugging Face name or a folder. None means that keywords must do instead."""
    model = model.strip() or DEFAULT_MODEL
    if model.lower() == NO_MODEL:
        return None
    if not is_hub_name(model):
        files = files_in_folder(Path(model).expanduser())
        return WordVectors(model, cached_table(_fingerprint(files), lambda: _build(files)))
    try:
        return WordVectors(model, cached_table(model, lambda: _build(files_from_hub(model))))
    except ModelUnavailableError as error:
        logger.warning(
            "Can't get the model %s (%s), so keywords take over, which miss more pages. To judge "
            "by meaning, check the name and the connection to huggingface.co, or set "
            "SEEDCRAWL_MODEL to a folder with tokenizer.json and an .onnx file. "
            "SEEDCRAWL_MODEL=keywords silences this.",
            model,
            error,
        )
        return None


def _fingerprint(files: ModelFiles) -> str:
    return repr([(p.resolve(), p.stat().st_size, p.stat().st_mtime_ns) for p in files])


def _build(files: ModelFiles) -> TokenTable:
    from seedcrawl.topics.token_table import build_token_table  # Imports onnxruntime.

    rows = build_token_table(files)
    return TokenTable(files.tokenizer.read_text(encoding="utf-8"), rows)
