"""Listens on a socket, and runs the web application until it is told to stop."""

import errno
import signal
import socket
from collections.abc import Callable
from types import FrameType

import uvicorn
from starlette.types import ASGIApp

from seedcrawl.core.errors import SeedcrawlError

_SECONDS_TO_FINISH = 5


def listen(host: str, port: int) -> socket.socket:
    """Returns a listening socket, or raises an error that says what to change."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise SeedcrawlError(
                f"Port {port} is in use. Stop what is using it, or give another with --port. "
                "--port 0 takes a free one."
            ) from error
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise SeedcrawlError(
            f"Can't listen on {host!r}, port {port}: {cause}. Give --host an address of this "
            "machine, and --port a number above 1023."
        ) from error
    # Connections inherit it. Without it, each reply but the first waits for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    """Returns the URL at which this machine reaches the listener."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


class _Server(uvicorn.Server):
    on_stop: Callable[[], None]

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.on_stop()
        super().handle_exit(sig, frame)


def serve(
    app: ASGIApp,
    listener: socket.socket,
    *,
    on_ready: Callable[[], None],
    on_stop: Callable[[], None],
) -> None:
    """Serves until Ctrl-C or SIGTERM, and returns once the open requests are answered."""
    config = uvicorn.Config(
        app,
        http="h11",
        ws="none",
        lifespan="off",
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    server = _Server(config)
    server.on_stop = on_stop
    # uvicorn raises the signal again when it is done, and this handler also covers its start.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    on_ready()
    server.run(sockets=[listener])
    # Closing may have to wait for another process's indexing, which a further signal cuts short.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
