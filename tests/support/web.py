"""A web on loopback. As a proxy it answers for any host name, and its log is what sites see."""

import random
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from urllib.parse import urlsplit


@dataclass
class Reply:
    """A body may be an iterable of chunks. With ``hang_up``, the connection just closes."""

    body: object = b""
    status: int = 200
    headers: dict | list = field(default_factory=dict)
    content_type: str | None = "text/html; charset=utf-8"
    delay: float = 0.0
    hang_up: bool = False
    version: str = "HTTP/1.1"


@dataclass
class Hit:
    url: str
    headers: dict
    start: float
    end: float | None = None

    @property
    def host(self):
        return urlsplit(self.url).hostname


def prose(seed, words=120):
    """Invented text that shares no shingles with that of another seed."""
    rng = random.Random(str(seed))
    syllables = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]
    return " ".join("".join(rng.choices(syllables, k=3)) for _ in range(words))


def html(text="", links=(), *, title="A page", head=""):
    """Links are URLs, or pairs of a URL and its anchor."""
    pairs = [(link, "more") if isinstance(link, str) else link for link in links]
    anchors = " ".join(f'<a href="{url}">{anchor}</a>' for url, anchor in pairs)
    return (
        f"<!doctype html><html><head><title>{title}</title>{head}</head>"
        f"<body><main><p>{text}</p></main><nav>{anchors}</nav></body></html>"
    )


def redirect(location, status=302):
    return Reply(status=status, headers={"Location": location})


def robots(text, **options):
    return Reply(text, content_type="text/plain", **options)


def in_turn(*replies):
    """Give these replies one after another, and then the last for ever."""
    remaining = list(replies)
    return lambda _: remaining.pop(0) if len(remaining) > 1 else remaining[0]


class Web:
    """``routes`` maps a URL to HTML, a Reply, or a function of the Hit. Anything else is 404.

    Every site with a page is asked for its tdmrep.json. Unless that has a route, it is not among
    the ``hits``, and the ``fallback`` does not answer it.
    """

    def __init__(self, address="127.0.0.1", tls=None, port=0):
        self.routes = {}
        self.fallback = Reply("Not here", status=404)
        self.hits = []
        self.asked_for_tdmrep = []
        self.connections = 0
        self.stopping = threading.Event()
        self._server = _Server((address, port), _Handler)
        self._server.web = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.scheme = "https" if tls else "http"
        self.port = self._server.server_address[1]
        self.url = f"{self.scheme}://{address}:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self._server.shutdown()
        self._server.server_close()

    def __setitem__(self, url, reply):
        self.routes[url] = reply

    def page(self, url, links=(), text=None, **options):
        self[url] = html(prose(url) if text is None else text, links, **options)
        return url

    def requested(self, host=None):
        """The URLs asked for, in order, without robots.txt."""
        return [hit.url for hit in self.of(host) if not hit.url.endswith("/robots.txt")]

    def of(self, host):
        return [hit for hit in self.hits if host in (None, hit.host)]

    def gaps(self, host):
        """Seconds from the end of each response to the start of the host's next request."""
        return [after.start - before.end for before, after in pairwise(self.of(host))]

    def wait_for(self, condition, seconds=60, every=0.005):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "the crawl never got that far"
            time.sleep(every)


class _Server(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 256

    def handle_error(self, request, client_address):
        """Crawlers hang up, and tests kill them."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        self.server.web.connections += 1
        super().setup()

    def do_GET(self):
        web = self.server.web
        direct = self.path.startswith("/")
        url = f"{web.scheme}://{self.headers['Host']}{self.path}" if direct else self.path
        hit = Hit(url, dict(self.headers), time.time())
        is_aside = url.endswith("/.well-known/tdmrep.json") and url not in web.routes
        (web.asked_for_tdmrep if is_aside else web.hits).append(hit)
        reply = Reply(status=404) if is_aside else web.routes.get(url, web.fallback)
        reply = reply(hit) if callable(reply) else reply
        reply = Reply(reply) if isinstance(reply, str | bytes) else reply
        web.stopping.wait(reply.delay)
        # Taken before the write, so that a slow test thread never makes a gap look short.
        hit.end = time.time()
        if reply.hang_up:
            self.close_connection = True
        else:
            with suppress(OSError):
                self._send(reply)

    def _send(self, reply):
        self.protocol_version = reply.version
        self.send_response(reply.status)
        headers = reply.headers.items() if isinstance(reply.headers, dict) else reply.headers
        for name, value in headers:
            self.send_header(name, value)
        if reply.content_type:
            self.send_header("Content-Type", reply.content_type)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        if isinstance(body, bytes):
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body)
            return
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in body:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass
