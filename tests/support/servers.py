"""Real servers, each started by the tests on a free loopback port."""

import getpass
import os
import shutil
import socket
import subprocess
import time
from contextlib import closing

import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def program(name, package):
    path = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    return path or pytest.skip(f"install {package} to run this test")


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return outcome


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Server:
    """A process that can be stopped and started again on the same port."""

    def __init__(self, command, port, log, env=None):
        self.command, self.port, self.log, self.env = [str(part) for part in command], port, log, env

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, env=self.env)
        wait_until(lambda: self.process.poll() is not None or is_listening(self.port), self.command[0])
        assert self.process.poll() is None, self.log.read_text()
        return self

    def stop(self):
        self.process.terminate()
        self.process.wait(60)

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.stop()


class MariaDB(Server):
    """Or MySQL itself, if TEST_MYSQLD is the path of its `mysqld`."""

    def __init__(self, folder):
        pytest.importorskip("MySQLdb", reason="install libmariadb-dev and pkg-config, then run bin/setup")
        port, options = free_port(), ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        if server := os.environ.get("TEST_MYSQLD"):
            options += ["--innodb-redo-log-capacity=32M", "--skip-log-bin"]
            install = [server, *options, "--initialize-insecure"]
            own = ["--mysqlx=0", "--innodb-doublewrite=0", "--performance-schema=0"]
        else:
            options.append("--innodb-log-file-size=16M")
            install = [program("mariadb-install-db", "mariadb-server"), *options]
            install += ["--auth-root-authentication-method=normal", "--skip-test-db"]
            server, own = program("mariadbd", "mariadb-server"), ["--debug-no-sync"]
        subprocess.run(install, check=True, capture_output=True)
        listen = ["--bind-address=127.0.0.1", f"--port={port}", "--socket=socket"]
        quick = ["--innodb-flush-log-at-trx-commit=2", "--innodb-file-per-table=0", "--innodb-stats-persistent=0"]
        super().__init__([server, *options, *own, *listen, *quick], port, folder / "log")

    def run(self, *statements):
        import MySQLdb

        with closing(MySQLdb.connect(host="127.0.0.1", port=self.port, user="root", autocommit=True)) as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            return cursor.fetchall()

    def fresh_database(self, name):
        self.run(f"DROP DATABASE IF EXISTS {name}", f"CREATE DATABASE {name} CHARACTER SET utf8mb4")
        return f"mysql://root@127.0.0.1:{self.port}/{name}"


@pytest.fixture(scope="session")
def mariadb(tmp_path_factory):
    with MariaDB(tmp_path_factory.mktemp("mariadb")) as server:
        yield server
