"""A Redis of the benchmark's own, which logs its writes once a second as the guide advises."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from loopback import scratch
from redis import Redis


class LocalRedis(NamedTuple):
    url: str
    client: Any

    def cpu_seconds(self) -> float:
        cpu = self.client.info("cpu")
        spent = ("used_cpu_sys", "used_cpu_user", "used_cpu_sys_children", "used_cpu_user_children")
        return float(sum(cpu[name] for name in spent))

    def round_trips(self) -> int:
        return int(self.client.info("commandstats")["cmdstat_exec"]["calls"])

    def bytes_used(self) -> int:
        return int(self.client.info("memory")["used_memory"])


@contextmanager
def local_redis(*, durable: bool = True) -> Iterator[LocalRedis]:
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
    with scratch() as folder:
        options = ["--bind", "127.0.0.1", "--port", str(port), "--dir", str(folder), "--save", ""]
        options += ["--appendonly", "yes" if durable else "no"]
        with subprocess.Popen(["redis-server", *options], stdout=subprocess.DEVNULL) as server:
            try:
                time.sleep(0.5)
                yield LocalRedis(f"redis://127.0.0.1:{port}", Redis("127.0.0.1", port))
            finally:
                server.kill()
