"""Real servers on loopback, each in its own process, for benchmarks and tests alike.

with running_server(max_calls=2, api_keys=KEY) as server:
    httpx.get(f"{server.url}/health")
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import httpx
import psycopg

ANGERLINE = [sys.executable, "-c", "from angerline.cli import main; main()"]
COLD_START_S = 180  # compiling the kernels on a machine that is busy with other tests

Result = TypeVar("Result")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_until(condition: Callable[[], Result | None], timeout: float = 15) -> Result:
    """Poll until `condition()` is true, and return what it gave."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def accepts_connections(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def environment(**settings: object) -> dict[str, str]:
    """This process's variables, with no ANGERLINE_* but the given settings.

    The data folder is never the user's own.
    """
    settings = {"data_dir": _scratch().name} | settings
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("ANGERLINE_")}
    return inherited | {f"ANGERLINE_{name.upper()}": str(v) for name, v in settings.items()}


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    log_path: Path
    url: str = ""

    @property
    def ws_url(self) -> str:
        return self.url.replace("http", "ws", 1)

    def log(self) -> str:
        return self.log_path.read_text()

    def health(self) -> Any:
        """The first answer waits for the history and Redis, which a busy machine makes slow."""
        return httpx.get(f"{self.url}/health", verify=False, timeout=30).json()

    def announced_url(self) -> str | None:
        assert self.process.poll() is None, f"the server stopped:\n{self.log()}"
        lines = (line for line in self.log().split("\n")[:-1] if '"listening"' in line)
        return next((json.loads(line)["url"] for line in lines), None)


@contextmanager
def running_server(**settings: object) -> Iterator[Server]:
    """`angerline serve` on a free port. Keywords are settings; lists are comma-separated."""
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        process = subprocess.Popen(
            [*ANGERLINE, "serve"],
            env=environment(**{"port": 0, "drain_s": 0, "data_dir": folder} | settings),
            stdout=log,
            stderr=log,
        )
        server = Server(process, Path(log.name))
        try:
            server.url = wait_until(server.announced_url, COLD_START_S)
            server.health()
            yield server
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()


class Redis:
    """A redis-server that can be killed and started again. Without a folder, it keeps nothing."""

    def __init__(self, folder: str | None = None) -> None:
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self._keeping = ["--appendonly", "yes", "--dir", folder] if folder else []

    def start(self) -> None:
        listening = ["--bind", "127.0.0.1", "--port", str(self.port)]
        self.process = subprocess.Popen(
            ["redis-server", *listening, "--save", "", *self._keeping],
            cwd=tempfile.gettempdir(),
            stdout=subprocess.DEVNULL,
        )
        wait_until(lambda: accepts_connections(self.port))

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


@contextmanager
def running_redis(folder: str | None = None) -> Iterator[Redis]:
    redis = Redis(folder)
    redis.start()
    try:
        yield redis
    finally:
        redis.stop()


def postgres_programs() -> Path | None:
    """Debian keeps them off the path."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    return Path(found).resolve().parent if found else None


class Postgres:
    """A PostgreSQL server that can be stopped and started again. It refuses to run as root."""

    def __init__(self, folder: str, settings: dict[str, object]) -> None:
        self.port = free_port()
        self.url = f"postgresql://angerline@127.0.0.1:{self.port}/postgres"
        self._folder = folder
        self._settings = {"listen_addresses": "127.0.0.1", "unix_socket_directories": ""} | settings
        self._user = "nobody" if os.geteuid() == 0 else None
        self._schemas = 0
        if self._user:
            shutil.chown(folder, self._user)
        flags = ["--username=angerline", "--auth=trust", "--encoding=UTF8", "--locale=C"]
        assert self._run("initdb", *flags, "--no-sync").wait() == 0

    def new_database(self) -> str:
        """The URL of an empty schema, which is much quicker to make than a database."""
        self._schemas += 1
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA history_{self._schemas}")
        return f"{self.url}?options=-csearch_path%3Dhistory_{self._schemas}"

    def start(self) -> None:
        options = [f"--{name}={value}" for name, value in self._settings.items()]
        self.process = self._run("postgres", "-p", str(self.port), *options)
        wait_until(self._answers, 60)

    def stop(self) -> None:
        """At once, as in a crash."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def _answers(self) -> bool:
        assert self.process.poll() is None, "PostgreSQL did not start"
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True

    def _run(self, program: str, *arguments: str) -> subprocess.Popen[bytes]:
        programs = postgres_programs()
        assert programs, "PostgreSQL is not installed"
        return subprocess.Popen(
            [programs / program, "-D", self._folder, *arguments],
            cwd=self._folder,
            user=self._user,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )


@contextmanager
def running_postgres(**settings: object) -> Iterator[Postgres]:
    with tempfile.TemporaryDirectory() as folder:
        postgres = Postgres(folder, settings)
        postgres.start()
        try:
            yield postgres
        finally:
            postgres.stop()
