"""Finding a model's two files, in a folder or on the Hugging Face Hub."""

import json
import re
import sys
from pathlib import Path
from typing import NamedTuple

from seedcrawl.errors import SeedcrawlError

_TOKENIZER = "tokenizer.json"
# In order of preference: the 8-bit model is a quarter of the size and as good for our purpose.
_NETWORKS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
WEIGHTS = "model.safetensors"
_LARGE_VOCABULARY = 100_000  # Running a model over more tokens than this takes minutes.
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_HUB_TIMEOUT_SECONDS = 5
_FORBIDDEN = 403
FOLDER_HINT = (
    "Set SEEDCRAWL_MODEL to a folder that holds tokenizer.json and an .onnx file or "
    'model.safetensors, to a Hugging Face name, or to "keywords".'
)


class ModelFiles(NamedTuple):
    tokenizer: Path
    network: Path


class ModelUnavailableError(Exception):
    """The Hub can't be reached, or doesn't have the model."""


def is_hub_name(model: str) -> bool:
    """Whether this is "owner/name", and not a path such as "models/mini" where models/ exists."""
    return bool(_HUB_NAME.fullmatch(model)) and not Path(model).parent.is_dir()


def files_in_folder(folder: Path) -> ModelFiles:
    """The model in a folder that the user named."""
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "does not exist"
        raise SeedcrawlError(f"The model folder {folder} {problem}. {FOLDER_HINT}")
    if not (folder / _TOKENIZER).is_file():
        raise SeedcrawlError(f"The model folder {folder} has no {_TOKENIZER}. {FOLDER_HINT}")
    candidates = [folder / name for name in _networks_for(folder / _TOKENIZER)]
    candidates += sorted(folder.glob("*.onnx")) + sorted(folder.glob("onnx/*.onnx"))
    for network in candidates:
        if network.is_file():
            return ModelFiles(folder / _TOKENIZER, network)
    raise SeedcrawlError(f"The model folder {folder} has no .onnx file or {WEIGHTS}. {FOLDER_HINT}")


def files_from_hub(name: str) -> ModelFiles:
    """The model from the Hub's local cache, or else downloaded into it."""
    try:
        tokenizer = _fetch(name, (_TOKENIZER,))
        return ModelFiles(tokenizer, _fetch(name, _networks_for(tokenizer)))
    except Exception as error:  # The client raises its own errors, its HTTP library's and OSError.
        reason = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise ModelUnavailableError(reason) from error


def _networks_for(tokenizer: Path) -> tuple[str, ...]:
    try:
        size = len(json.loads(tokenizer.read_bytes())["model"]["vocab"])
    except (OSError, ValueError, KeyError, TypeError):
        size = 0  # Building the table says what is wrong with the file.
    return (WEIGHTS, *_NETWORKS) if size > _LARGE_VOCABULARY else (*_NETWORKS, WEIGHTS)


def _fetch(name: str, alternatives: tuple[str, ...]) -> Path:
    import huggingface_hub as hub  # Slow to import, and needed only on first use.
    from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError

    for filename in alternatives:
        if isinstance(cached := hub.try_to_load_from_cache(name, filename), str):
            return Path(cached)
    for filename in alternatives:
        try:
            # A download retries for half a minute when there is no network; this asks once.
            hub.get_hf_file_metadata(hub.hf_hub_url(name, filename), timeout=_HUB_TIMEOUT_SECONDS)
        except EntryNotFoundError:
            continue
        except HfHubHTTPError as error:
            # A mirror may serve only some of a model's files.
            if error.response.status_code == _FORBIDDEN and filename != alternatives[-1]:
                continue
            raise
        print(f"Downloading {name}: {filename}", file=sys.stderr, flush=True)
        return Path(hub.hf_hub_download(name, filename))
    raise FileNotFoundError(f"the Hub has no {alternatives[0]} for it")
