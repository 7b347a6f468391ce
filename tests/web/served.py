"""A real ``seedcrawl serve``, and a client that sends exactly the headers it is given."""

import http.client
import json
from contextlib import closing
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

TOKEN = "an-invented-token-for-tests"


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        assert self.headers["Content-Type"] == "application/json"
        return json.loads(self.text)


class Served:
    """Serves the project's collection, or else ``folder``, which is left out if it is empty."""

    def __init__(self, project, *flags, folder=None):
        self.project = project
        folders = filter(None, [project.directory if folder is None else folder])
        self.process = project.spawn("seedcrawl", "serve", *folders, "--port", 0, *flags)
        self.url = self.process.stdout.readline().strip().removesuffix("/")
        assert self.url, self.process.communicate()
        self.host = urlsplit(self.url).netloc

    def ask(self, method, target, body=None, headers=None):
        with closing(http.client.HTTPConnection(self.host, timeout=60)) as connection:
            connection.request(method, target, body, headers or {})
            reply = connection.getresponse()
            return Answer(reply.status, reply.headers, reply.read().decode())

    def get(self, path, headers=None, **values):
        return self.ask("GET", f"{path}?{urlencode(values)}" if values else path, None, headers)

    def post(self, path, headers=None, **values):
        headers = {"Content-Type": "application/json"} | (headers or {})
        return self.ask("POST", path, json.dumps(values), headers)

    def api(self, name, **values):
        answer = self.get(f"/api/{name}", **values)
        assert answer.status == 200, answer.text
        return answer.json

    def address(self, path, **values):
        return f"{self.url}{path}?{urlencode(values)}".removesuffix("?")

    def stop(self):
        """It must end well, and have had no fault to print."""
        self.process.terminate()
        return self.project.finish(self.process)
