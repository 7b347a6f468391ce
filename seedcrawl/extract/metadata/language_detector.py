"""Loads py3langid's detector, from an unpacked copy of its model in the user's cache.

Unpacking takes most of a second and 100 MB. The copy is mapped, so all processes share it.
"""

from __future__ import annotations

import logging
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import platformdirs

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

logger = logging.getLogger(__name__)

_PARTS = ("nb_ptc", "nb_pc", "nb_classes", "tk_nextmove", "tk_output", "tk_row")


@cache
def load_detector() -> LanguageIdentifier | None:
    """Returns None, with a warning, if there is no room to unpack the model."""
    folder = platformdirs.user_cache_path("seedcrawl") / f"py3langid-{version('py3langid')}"
    with suppress(OSError, ValueError, EOFError):
        return _mapped(folder)
    try:
        detector = _unpacked()
    except OSError as error:
        logger.warning(
            "Languages can't be detected, as the model can't be unpacked: %s. "
            "Set TMPDIR to a folder with 100 MB free.",
            error,
        )
        return None
    with suppress(OSError):  # The next process unpacks it again.
        _save(detector, folder)
    return detector


def _unpacked() -> LanguageIdentifier:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    detector = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    # The rest are mostly dialects, which draw votes away from their standard languages.
    detector.set_languages([label for label in detector.labels if len(label) == 2])
    return detector


def _mapped(folder: Path) -> LanguageIdentifier:
    from py3langid.langid import LanguageIdentifier

    ptc, pc, classes, moves, outputs, rows = (
        np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in _PARTS
    )
    return LanguageIdentifier(
        ptc, pc, classes.tolist(), moves.data, outputs.data, norm_probs=True, tk_row=rows.data
    )


def _save(detector: LanguageIdentifier, folder: Path) -> None:
    """Replaces the folder as a whole, since other processes may be reading or writing it."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        (draft := Path(scratch, "model")).mkdir()
        for name in _PARTS:
            np.save(draft / f"{name}.npy", np.ascontiguousarray(getattr(detector, name)))
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
