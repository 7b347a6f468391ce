import os
import re
import socket
import subprocess
import sys
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from seedcrawl.analysis.topics.model_files import DEFAULT_MODEL, files_from_hub
from seedcrawl.analysis.topics.vectors import load_vectors
from seedcrawl.core.errors import SeedcrawlError

LOAD = (
    "from seedcrawl.analysis.topics.vectors import *\n"
    "print(load_vectors(DEFAULT_MODEL) is not None)"
)


def run(code, **environment):
    """The Hub's client reads its environment once, so each case needs a new interpreter."""
    return subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=True,
    )


@pytest.fixture
def empty_caches(tmp_path):
    return {"XDG_CACHE_HOME": str(tmp_path / "user"), "HF_HUB_CACHE": str(tmp_path / "hub")}


@pytest.fixture
def closed_port():
    with socket.socket() as bound:  # Bound but not listening, so connections are refused.
        bound.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound.getsockname()[1]}"


@pytest.fixture
def empty_hub(tmp_path):
    def handler(*args):
        return SimpleHTTPRequestHandler(*args, directory=tmp_path)

    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def model_folder(tmp_path, monkeypatch):
    files = files_from_hub(DEFAULT_MODEL)
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "tokenizer.json").symlink_to(files.tokenizer)
    (folder / "mini.onnx").symlink_to(files.network)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user"))
    return folder


def test_rows_have_unit_length_or_none(vectors):
    rows = vectors.embed(["a quiet beach", "", "?! 42 https://a.test/beach", "cut off \ud83d"])
    assert rows.dtype == np.float32
    assert np.linalg.norm(rows, axis=1) == pytest.approx([1, 0, 0, 1], abs=1e-5)
    assert vectors.embed([]).shape == (0, rows.shape[1])


def test_near_meanings_are_near_without_a_shared_word(vectors):
    doctor, physician, train = vectors.embed(["doctor", "physician", "freight train"])
    assert doctor @ physician > doctor @ train + 0.3


def test_a_row_does_not_depend_on_its_batch(vectors):
    assert np.allclose(vectors.embed(["tea"])[0], vectors.embed(["tea and cake", "", "tea"])[2])


def test_a_prepared_model_loads_without_the_hub_or_the_runtime(vectors):
    code = f"{LOAD}; import sys; print({{'onnxruntime', 'huggingface_hub'}} & set(sys.modules))"
    result = run(code)
    assert (result.stdout, result.stderr) == ("True\nset()\n", "")


def test_the_runtime_is_told_to_send_no_telemetry_before_it_loads(vectors, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    code = """
import os, sys
from seedcrawl.analysis.topics.vectors import *
def watch(event, details):
    if event == "import" and details[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(watch)
load_vectors(DEFAULT_MODEL).sentences.embed(["tea"], tokens=8)
"""
    assert set(run(code).stdout.split()) == {"1"}


def test_keywords_means_no_model_and_no_warning(caplog):
    assert load_vectors("keywords") is None
    assert not caplog.records


def test_a_folder_gives_the_same_vectors_and_is_prepared_once(vectors, model_folder, capsys):
    for _ in range(2):
        local = load_vectors(str(model_folder))
        assert np.allclose(local.embed(["solar power"]), vectors.embed(["solar power"]), atol=1e-3)
    assert capsys.readouterr().err == "Preparing the model (first use only)...\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("mini.onnx", None, "has no .onnx file"),
        ("tokenizer.json", "{}", "is not a tokenizer"),
        ("mini.onnx", "version https://git-lfs", "is not a sentence model"),
    ],
)
def test_a_wrong_folder_is_an_error(model_folder, name, content, message):
    (model_folder / name).unlink()
    if content:
        (model_folder / name).write_text(content)
    with pytest.raises(SeedcrawlError, match=message):
        load_vectors(str(model_folder))


@pytest.mark.parametrize("model", ["mini", "./mini", "models/mini", "/no/such/folder"])
def test_a_missing_folder_is_an_error(tmp_path, monkeypatch, model):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    with pytest.raises(SeedcrawlError, match=r"does not exist.*SEEDCRAWL_MODEL"):
        load_vectors(model)


@pytest.mark.parametrize("cause", ["offline", "refused", "not found", "dead proxy"])
def test_keywords_take_over_with_one_warning(empty_caches, closed_port, empty_hub, cause):
    environment = {
        "offline": {"HF_HUB_OFFLINE": "1"},
        "refused": {"HF_ENDPOINT": closed_port},
        "not found": {"HF_ENDPOINT": empty_hub},
        "dead proxy": {"https_proxy": closed_port, "no_proxy": ""},
    }[cause]
    result = run(LOAD, **empty_caches, **environment)
    (warning,) = result.stderr.splitlines()
    assert result.stdout == "False\n"
    assert "keywords take over" in warning
    assert "SEEDCRAWL_MODEL" in warning


WITHOUT_RUNTIME = "import sys; sys.modules['onnxruntime'] = None"


def test_without_onnxruntime_keywords_take_over_and_nothing_is_downloaded(empty_caches):
    result = run(f"{WITHOUT_RUNTIME}; {LOAD}", **empty_caches)
    (warning,) = result.stderr.splitlines()
    assert result.stdout == "False\n"
    assert "Keywords take over" in warning
    assert "needs onnxruntime" in warning


def test_without_onnxruntime_a_folder_that_needs_it_is_an_error(model_folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(SeedcrawlError, match="needs onnxruntime"):
        load_vectors(str(model_folder))


def test_the_default_model_is_asked_for_by_its_commit(empty_caches, empty_hub, capfd):
    run(LOAD, **empty_caches, HF_ENDPOINT=empty_hub)
    [revision] = re.findall(r"/resolve/(\w+)/tokenizer.json", capfd.readouterr().err)
    assert len(revision) == 40


def test_the_download_ignores_the_crawls_http_proxy(empty_caches, closed_port):
    code = (
        "from seedcrawl.analysis.topics.model_files import files_from_hub;"
        f"print(files_from_hub({DEFAULT_MODEL!r}).network)"
    )
    result = run(code, **empty_caches, http_proxy=closed_port)
    assert result.stdout.startswith(empty_caches["HF_HUB_CACHE"])
    assert "Downloading" in result.stderr
