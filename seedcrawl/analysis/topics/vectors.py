"""Embeds a text as the weighted sum of its tokens' vectors."""

import logging
import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import tokenizers
from numpy.typing import NDArray
from scipy.sparse import csr_array

from seedcrawl.analysis.topics.judgement import Floats
from seedcrawl.analysis.topics.model_files import (
    DEFAULT_MODEL,
    RUNTIME_HINT,
    ModelFiles,
    ModelUnavailableError,
    NoRuntimeError,
    files_in_folder,
    find_model,
    is_hub_name,
)
from seedcrawl.analysis.topics.sentence_model import SentenceModel
from seedcrawl.analysis.topics.table_cache import TokenTable, cached_table

logger = logging.getLogger(__name__)

NO_MODEL = "keywords"
REMEMBERED_TEXTS = 8000

TokenIds = list[int]

_REPEAT_EXPONENT = 0.7  # The tenth use of a word says less than the first.
_LEAD_TOKENS = 30  # A token this far into a page counts half in its opening.
_NEIGHBOURS = 30
_TELLING_WEIGHT = 0.5
_LAST_LATIN_LETTER = "\u024f"
_URL = re.compile(r"https?://\S+")


class PageVectors(NamedTuple):
    """A page's embedding as a whole, and with its opening counting most."""

    whole: Floats
    lead: Floats
    tokens: NDArray[np.int64]  # Each once.
    lead_weights: Floats  # One for each of the tokens.
    length: float


class ShortTexts(NamedTuple):
    """Each text's unit row, the total weight of its tokens, and the weight of the rarest."""

    vectors: Floats
    lengths: Floats
    rarities: Floats


class WordVectors:
    """Embeds text with a model's token table, without running the model."""

    def __init__(self, name: str, table: TokenTable) -> None:
        self.name = name
        self.weights = table.weights
        self._directions = table.directions.astype(np.float32)
        self._whole_words = table.whole_words
        self.multilingual = table.multilingual
        tokenizers.set_max_threads(1)  # On short texts, a pool spends more CPU than it saves.
        self._tokenizer = tokenizers.Tokenizer.from_str(table.tokenizer_json).compile()
        self.sentences = SentenceModel(name, self._tokenizer)
        self._remembered: dict[str, Floats] = {}

    def embed(self, texts: Sequence[str]) -> Floats:
        """Returns a unit row for each text, or a zero row if it has no meaningful tokens."""
        return self.embed_tokens(self.tokenize(texts)).vectors

    def embed_short(self, texts: Sequence[str]) -> ShortTexts:
        """Embeds texts such as anchors, and remembers the latest, since menus repeat them."""
        found = {text: row for text in texts if (row := self._remembered.get(text)) is not None}
        if new := list({text: None for text in texts if text not in found}):
            self.remember(new, rows := self.rows_of(new))
            found.update(zip(new, rows, strict=True))
        rows = np.array([found[text] for text in texts], np.float32)
        rows = rows.reshape(len(texts), self._directions.shape[1] + 2)
        return ShortTexts(rows[:, :-2], rows[:, -2], rows[:, -1])

    def rows_of(self, texts: Sequence[str]) -> Floats:
        """Returns the three parts of `ShortTexts` side by side, which any process can work out."""
        return np.column_stack(self.embed_tokens(self.tokenize(texts)))

    def remember(self, texts: Sequence[str], rows: Floats) -> None:
        """Keeps what `rows_of` gave, for `embed_short`."""
        if len(self._remembered) + len(texts) > REMEMBERED_TEXTS:
            self._remembered = {}
        if len(texts) <= REMEMBERED_TEXTS:
            self._remembered.update(zip(texts, rows, strict=True))

    def tokenize(self, texts: Sequence[str]) -> list[TokenIds]:
        """Returns the token ids of each text, without its URLs."""
        encodings = self._tokenizer.encode_batch(
            [_clean(text) for text in texts],
            add_special_tokens=False,
            padding=None,
            truncation=None,
        )
        return [encoding.ids for encoding in encodings]

    def embed_tokens(self, texts: Sequence[TokenIds]) -> ShortTexts:
        """Embeds texts that are tokenized already."""
        vocabulary = len(self.weights)
        rows = np.repeat(np.arange(len(texts)), np.fromiter(map(len, texts), np.int64))
        tokens = np.fromiter(chain.from_iterable(texts), np.int64, len(rows))
        cells, counts = np.unique(rows * vocabulary + tokens, return_counts=True)
        rows, tokens = np.divmod(cells, vocabulary)
        weights = self.weights[tokens] * counts.astype(np.float32) ** _REPEAT_EXPONENT
        starts = np.searchsorted(rows, np.arange(len(texts) + 1))
        bags = csr_array((weights, tokens, starts), shape=(len(texts), vocabulary))
        lengths = np.bincount(rows, weights, len(texts)).astype(np.float32)
        rarities = np.zeros(len(texts), np.float32)
        np.maximum.at(rarities, rows, self.weights[tokens])
        return ShortTexts(unit_rows(bags @ self._directions), lengths, rarities)

    def embed_page(self, tokens: TokenIds) -> PageVectors:
        """Embeds a page as a whole, and with its opening counting most."""
        distinct, place = np.unique(np.array(tokens, np.int64), return_inverse=True)
        earliness = 1 / (1 + np.arange(len(tokens)) / _LEAD_TOKENS)
        counts = np.array([np.bincount(place), np.bincount(place, earliness)], np.float32)
        weights = self.weights[distinct]
        parts = weights * counts**_REPEAT_EXPONENT
        whole_row, lead_row = unit_rows(parts @ self._directions.take(distinct, axis=0))
        return PageVectors(
            whole_row, lead_row, distinct, weights * counts[1], float(parts[0].sum())
        )

    def can_read(self, phrase: str) -> bool:
        """Returns whether the model makes sense of the phrase.

        It doesn't of "c++", nor of another script than its own, which it only spells out.
        """
        foreign = any(c.isalpha() and c > _LAST_LATIN_LETTER for c in normalize("NFKD", phrase))
        if foreign and not self.multilingual:
            return False
        return bool(self.weights[self.tokenize([phrase])[0]].any())

    def splits(self, phrase: str) -> bool:
        """Returns whether it breaks into common pieces, as "birds" may into "bir" and "ds"."""
        tokens = self.tokenize([phrase])[0]
        weights, whole = self.weights[tokens], self._whole_words[tokens]
        return bool(weights[~whole].any() and weights[whole].max(initial=0) < _TELLING_WEIGHT)

    def is_rare(self, phrase: str) -> bool:
        """Returns whether it has a word that the model knows only in pieces, such as "beriberi"."""
        tokens = self.tokenize([phrase])[0]
        return bool(self.weights[tokens][~self._whole_words[tokens]].any())

    def token_similarities(self, embedded: Floats) -> Floats:
        """Returns the cosine of each row to every token."""
        return embedded @ self._directions.T

    def widen(self, embedded: Floats, similarities: Floats) -> Floats:
        """Moves each row halfway to its nearest words, so "birds" also stands for "sparrow"."""
        count = min(_NEIGHBOURS, len(self.weights) - 1)
        nearest = np.argpartition(-similarities * self._whole_words, count, axis=1)[:, :count]
        neighbours = np.einsum("pn,pnd->pd", self.weights[nearest], self._directions[nearest])
        has_words = np.abs(embedded).sum(axis=1, keepdims=True) > 0
        return unit_rows(embedded + unit_rows(neighbours) * has_words)


def _clean(text: str) -> str:
    if "://" in text:
        text = _URL.sub(" ", text)
    # JSON can hold half of a surrogate pair, which the tokenizer refuses.
    return text if text.isascii() else text.encode(errors="replace").decode()


def unit_rows(rows: Floats) -> Floats:
    """Scales each row to length one. Zero rows stay zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    scaled: Floats = rows / np.maximum(lengths, 1e-12)[:, None]
    return scaled


def load_vectors(model: str = DEFAULT_MODEL) -> WordVectors | None:
    """Loads a model by its Hugging Face name or folder. None means that keywords must do."""
    model = model.strip() or DEFAULT_MODEL
    if model.lower() == NO_MODEL:
        return None
    if not is_hub_name(model):
        files = files_in_folder(Path(model).expanduser())
        return WordVectors(model, cached_table(_fingerprint(files), lambda: _build(files)))
    try:
        return WordVectors(model, cached_table(model, lambda: _build(find_model(model))))
    except NoRuntimeError:
        logger.warning(
            "Keywords take over, which miss more pages. The model %s %s "
            "SEEDCRAWL_MODEL=keywords silences this.",
            model,
            RUNTIME_HINT,
        )
        return None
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
    from seedcrawl.analysis.topics.token_table import build_token_table  # Slow to import.

    return build_token_table(files)
