"""A server on a folder of collections, and its forms as a browser would send them."""

import json
import os
import signal
from contextlib import contextmanager, suppress
from urllib.parse import urlencode

from selectolax.lexbor import LexborHTMLParser

from seedcrawl.storage.pulses import read_pulses
from tests.web.served import Served

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
MULTIPART = {"Content-Type": "multipart/form-data; boundary=between"}


@contextmanager
def serving(project, *flags, folder=""):
    """Serves without a model, and ends any crawl that a failed test leaves behind."""
    project.env["https_proxy"] = project.env["http_proxy"]
    settings = ("SEEDCRAWL_MODEL=keywords", "SEEDCRAWL_RENDER=False")
    served = Served(project, *(f"--set={it}" for it in settings), *flags, folder=folder)
    try:
        yield served
        if served.process.returncode is None:
            served.stop()
    finally:
        served.process.kill()
        for collection in project.folder.glob("crawls/*/"):
            for pid in filter(None, (it.pid for it in read_pulses(collection).live.values())):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)


def submit(served, path, headers=None, **fields):
    return served.ask("POST", path, urlencode(fields, doseq=True), FORM | (headers or {}))


def upload(served, files, **fields):
    """Sends the form for a new collection, with ``files`` by their names."""
    parts = [(f'name="{name}"', value) for name, value in ({"back": "/new"} | fields).items()]
    parts += [(f'name="posts"; filename="{name}"', text) for name, text in files.items()]
    body = "".join(
        f"--between\r\nContent-Disposition: form-data; {head}\r\n\r\n{value}\r\n"
        for head, value in parts
    )
    return served.ask("POST", "/new", f"{body}--between--\r\n".encode(), MULTIPART)


def as_posts(*posts):
    return "\n".join(json.dumps({"text": text, "url": url}) for text, url in posts)


def text_of(answer, selector):
    found = LexborHTMLParser(answer.text).css(selector)
    return " ".join(" ".join(node.text() for node in found).split())
