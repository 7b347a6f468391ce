"""Serving the example on loopback, as an HTTP proxy that never forwards."""

import contextlib
import socketserver
import threading
from http.server import BaseHTTPRequestHandler
from typing import Any, Self

from seedcrawl.example.web import ExampleWeb, Reply


class ExampleServer:
    """Answers for the example's sites to any client that uses ``proxy_url`` as its proxy.

    Only the proxy's port changes from run to run, so a crawl of the example can be resumed.
    """

    def __init__(self) -> None:
        self._proxy: _Proxy | None = None

    @property
    def proxy_url(self) -> str:
        if self._proxy is None:
            raise RuntimeError("The example server is not running.")
        return f"http://127.0.0.1:{self._proxy.server_address[1]}"

    def start(self) -> None:
        if self._proxy is None:
            self._proxy = _Proxy()
            threading.Thread(
                target=self._proxy.serve_forever,
                kwargs={"poll_interval": 0.05},
                name="example-server",
                daemon=True,
            ).start()

    def stop(self) -> None:
        if self._proxy is not None:
            self._proxy.shutdown()
            self._proxy.server_close()
            self._proxy = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


# Not HTTPServer, whose look-up of its own name can take many seconds on a machine offline.
class _Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self) -> None:
        self.web = ExampleWeb()
        super().__init__(("127.0.0.1", 0), _Handler)


class _Handler(BaseHTTPRequestHandler):
    server: _Proxy
    timeout = 30

    def handle(self) -> None:
        # A crawler that is stopped hangs up in mid-request.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        self._send(self.server.web.reply_to(self.path))

    # A tunnel names no http:// URL, so it is refused as an unknown site is.
    do_HEAD = do_CONNECT = do_GET  # noqa: N815

    def log_message(self, *_: Any, **__: Any) -> None:
        """Keep requests off the terminal, where the crawl shows its progress."""

    def _send(self, reply: Reply) -> None:
        body = reply.body.encode()
        self.send_response(reply.status)
        self.send_header("Content-Type", f"{reply.media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close")
        if reply.location:
            self.send_header("Location", reply.location)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
