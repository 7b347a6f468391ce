"""Serving a corpus as a web, and crawling it in a child process."""

import os
import select
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import IO, NamedTuple

Pages = Callable[[str], bytes | None]
"""The HTML at a URL, or None if there is none."""


@dataclass
class Served:
    """``log`` has the pages that were served, in order, and ``times`` when."""

    proxy: str
    log: list[str] = field(default_factory=list)
    times: list[float] = field(default_factory=list)


class Cost(NamedTuple):
    """The first two count a program with all its children. Shared memory counts once."""

    cpu_seconds: float
    peak_megabytes: float
    main_cpu_seconds: float
    seconds: float


class _Server(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 256

    def handle_error(self, *_: object) -> None:
        """A crawler that stops hangs up."""


@contextmanager
def serve(pages: Pages, *, latency: float = 0.0) -> Iterator[Served]:
    """Answer as an HTTP proxy on loopback, for any host name."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True
        wbufsize = -1

        def do_GET(self) -> None:
            time.sleep(latency)
            # Some webs have a page at every path, and this request is for none.
            body = None if self.path.endswith("/tdmrep.json") else pages(self.path)
            if body is not None:
                served.log.append(self.path)
                served.times.append(time.monotonic())
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            self.wfile.write(body or b"")

        def do_CONNECT(self) -> None:
            self.send_error(502)

        def log_message(self, *_: object) -> None:
            pass

    with _Server(("127.0.0.1", 0), Handler) as server:
        served = Served(f"http://127.0.0.1:{server.server_address[1]}")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield served
        finally:
            server.shutdown()


def start_python(
    arguments: Sequence[object],
    proxy: str,
    folder: Path,
    errors: IO[str] | int,
    python: str = sys.executable,
) -> subprocess.Popen[bytes]:
    """Every request goes to the proxy, and the output to ``folder / "stdout"``."""
    env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    with (folder / "stdout").open("w") as output:
        return subprocess.Popen(
            [python, *map(str, arguments)],
            cwd=folder,
            env=env | {"http_proxy": proxy, "https_proxy": proxy},
            stdout=output,
            stderr=errors,
        )


def run_python(
    arguments: Sequence[object], proxy: str, folder: Path, python: str = sys.executable
) -> Cost:
    """Run to the end."""
    with tempfile.TemporaryFile("w+") as errors:
        began, peak = time.monotonic(), 0.0
        process = start_python(arguments, proxy, folder, errors, python)
        with open(os.pidfd_open(process.pid), "rb", buffering=0) as ended:  # noqa: PTH123
            while not select.select([ended], [], [], 0.5)[0]:
                peak = max(peak, megabytes_of(process.pid))
        seconds = time.monotonic() - began
        # Until it is waited for, its own time can be told from its children's.
        ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            raise SystemExit(errors.read())
    main = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    return Cost(usage.ru_utime + usage.ru_stime, peak, main, seconds)


def megabytes_of(pid: int) -> float:
    """The proportional set size of a process and all its descendants."""
    total = 0.0
    with suppress(OSError, IndexError):
        sizes = Path(f"/proc/{pid}/smaps_rollup").read_text()
        total += int(sizes.partition("Pss:")[2].split()[0]) / 1024
        for task in Path(f"/proc/{pid}/task").iterdir():
            total += sum(map(megabytes_of, map(int, (task / "children").read_text().split())))
    return total


def crawl_command(folder: Path, seeds: Sequence[str], settings: Mapping[str, object]) -> list[str]:
    """``scrapy crawl seeds`` with no delay, into ``folder / "collection"``. None is the default."""
    (folder / "scrapy.cfg").write_text("[settings]\ndefault = seedcrawl.settings\n")
    (folder / "seeds.txt").write_text("\n".join(seeds))
    given = {"SEEDCRAWL_DIR": "collection", "SEEDCRAWL_URLS": "seeds.txt", "DOWNLOAD_DELAY": 0}
    chosen = {**given, **settings}.items()
    flags = [f"--set={name}={value}" for name, value in chosen if value is not None]
    return ["-m", "scrapy", "crawl", "seeds", *flags]


def crawl(
    served: Served,
    folder: Path,
    seeds: Sequence[str],
    settings: Mapping[str, object],
    processes: int = 1,
) -> Cost:
    command = crawl_command(folder, seeds, settings)
    with ThreadPoolExecutor(processes) as threads:
        costs = list(
            threads.map(lambda _: run_python(command, served.proxy, folder), range(processes))
        )
    return Cost(*map(sum, zip(*costs, strict=True)))


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)
