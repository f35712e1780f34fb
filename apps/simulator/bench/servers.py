"""The servers that a benchmark starts for itself, each on a free loopback port."""

import getpass
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path

from apps.simulator.isolation import ChildFailed

LOOPBACK = "127.0.0.1"
BUFFER_POOL = "8G"  # which holds the estates, so that no rival waits for the disk


class NotInstalled(Exception):
    pass


def program(name: str, package: str) -> str:
    if path := shutil.which(name, path=f"{os.environ.get('PATH', '')}{os.pathsep}/usr/sbin"):
        return path
    raise NotInstalled(f"{package} is not installed")


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


def wait_until(condition: Callable[[], object], what: str, seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise ChildFailed(f"Waited {seconds:g} s in vain for {what}.")
        time.sleep(0.02)


@contextmanager
def running(
    command: Sequence[str], log: Path, port: int | None = None, environment: Mapping[str, str] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """A process, once it listens on `port`."""
    with log.open("ab") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment)
    try:
        if port:
            wait_until(lambda: process.poll() is not None or _is_listening(port), log.stem)
        if process.poll() is not None:
            last_words = log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise ChildFailed(f"{log.stem} did not start: {last_words}")
        yield process
    finally:
        process.terminate()
        process.wait()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


class MariaDB:
    def __init__(self, port: int) -> None:
        self._port = port

    def url(self, database: str) -> str:
        return f"mysql://root@{LOOPBACK}:{self._port}/{database}"

    def fresh(self, database: str) -> str:
        import MySQLdb

        with closing(MySQLdb.connect(host=LOOPBACK, port=self._port, user="root")) as connection:
            connection.cursor().execute(f"DROP DATABASE IF EXISTS {database}")
            connection.cursor().execute(f"CREATE DATABASE {database} CHARACTER SET utf8mb4")
        return self.url(database)


@contextmanager
def mariadb(folder: Path) -> Iterator[MariaDB]:
    """Every commit reaches the disk, as by default. What `folder` holds from an earlier run is served again."""
    server = program("mariadbd", "mariadb-server")
    if not find_spec("MySQLdb"):
        raise NotInstalled("mysqlclient is not installed")
    data, port = folder / "mariadb", free_port()
    options = ["--no-defaults", f"--datadir={data}", f"--user={getpass.getuser()}", "--innodb-log-file-size=512M"]
    options.append(f"--tmpdir={folder}")  # a server that starts deletes any other's files there
    if not data.exists():
        install = [program("mariadb-install-db", "mariadb-server"), *options]
        install += ["--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run(install, check=True, capture_output=True)
    options += [f"--bind-address={LOOPBACK}", f"--port={port}", "--socket=socket", "--skip-name-resolve"]
    with running([server, *options, f"--innodb-buffer-pool-size={BUFFER_POOL}"], folder / "mariadb.log", port):
        yield MariaDB(port)


@contextmanager
def mosquitto(folder: Path) -> Iterator[int]:
    port, config = free_port(), folder / "mosquitto.conf"
    config.write_text(
        f"user {getpass.getuser()}\nallow_anonymous true\nmax_queued_messages 0\nset_tcp_nodelay true\n"
        f"listener {port} {LOOPBACK}\n"
    )
    with running([program("mosquitto", "mosquitto"), "-c", str(config)], folder / "mosquitto.log", port):
        yield port


@contextmanager
def redis(folder: Path) -> Iterator[str]:
    port = free_port()
    command = [program("redis-server", "redis-server"), "--bind", LOOPBACK, "--port", str(port), "--save", ""]
    with running([*command, "--dir", str(folder)], folder / "redis.log", port):
        yield f"redis://{LOOPBACK}:{port}"
