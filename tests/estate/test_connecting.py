"""What a server asks of a connection, and what Tillwatch says when it cannot give it."""

import subprocess
from datetime import UTC, datetime

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connections
from django.db.backends.base import base

from apps.core.databases import read_only_database
from apps.estate import models as tables
from apps.estate.errors import EstateDown, explaining_failures
from tests.support.estates import reading
from tests.support.servers import MariaDB, program


def cipher_with(url):
    with reading({"tms": url}), explaining_failures(), connections["tms"].cursor() as cursor:
        cursor.execute("SHOW SESSION STATUS LIKE 'Ssl_cipher'")
        return cursor.fetchone()[1]


def certificate(folder, name):
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1 -addext"
    files = ["-keyout", folder / f"{name}.key", "-out", folder / f"{name}.pem"]
    command = [program("openssl", "openssl"), *request.split(), "subjectAltName=IP:127.0.0.1", *files]
    subprocess.run(command, check=True, capture_output=True)
    return folder / f"{name}.pem"


def test_a_server_that_demands_tls(db, tmp_path):
    own, stranger = certificate(tmp_path, "own"), certificate(tmp_path, "stranger")
    server = MariaDB(tmp_path)
    server.command += [f"--ssl-cert={own}", f"--ssl-key={own.with_suffix('.key')}", "--require-secure-transport=ON"]
    with server:
        url = f"mysql://root@127.0.0.1:{server.port}/mysql"
        assert cipher_with(f"{url}?ssl_ca={own}")
        assert cipher_with(f"{url}?ssl_mode=required")
        with pytest.raises(EstateDown, match=r"(demands|requires) TLS"):
            cipher_with(f"{url}?ssl_mode=DISABLED")
        with pytest.raises(EstateDown, match="certificate is not signed by ssl_ca"):
            cipher_with(f"{url}?ssl_ca={stranger}")


def test_tls_that_is_asked_for_is_never_dropped(mariadb_estate, mariadb):
    if mariadb.run("SHOW VARIABLES LIKE 'ssl_cert'")[0][1]:
        assert cipher_with(f"{mariadb_estate.urls['tms']}?ssl_mode=REQUIRED")
    else:
        with pytest.raises(EstateDown, match="the server does not offer it"):
            cipher_with(f"{mariadb_estate.urls['tms']}?ssl_mode=REQUIRED")


@pytest.mark.parametrize(
    ("query", "complaint"),
    [
        ("ssl_mode=maybe", "one of DISABLED"),
        ("ssl_ca=/nowhere.pem", "no such file"),
        ("sslmode=require", "not sslmode"),
    ],
)
def test_a_faulty_tls_option_is_named(query, complaint):
    with pytest.raises(ImproperlyConfigured, match=complaint):
        read_only_database(f"mysql://reader@db/tms?{query}", 10)


def test_a_server_that_is_too_old_is_called_so_every_time(mariadb_estate, monkeypatch):
    monkeypatch.setattr(base, "RAN_DB_VERSION_CHECK", set())
    monkeypatch.setattr(type(connections["tms"]), "get_database_version", lambda _: (5, 7, 44))
    for _ in range(2):
        with (
            pytest.raises(EstateDown, match=r"too old: .* or later is required \(found 5.7.44\)"),
            explaining_failures(),
        ):
            tables.Terminal.objects.count()


def test_timestamps_are_read_in_utc_whatever_the_servers_zone(mariadb_estate, mariadb):
    moment = datetime(2031, 3, 1, 8, tzinfo=UTC)
    mariadb_estate.execute(tables.Terminal, "SET time_zone = '+00:00'")
    mariadb_estate.execute(tables.Terminal, "ALTER TABLE tms_terminals MODIFY heart TIMESTAMP NULL")
    mariadb_estate.add(tables.Terminal, heart=moment)
    mariadb.run("SET GLOBAL time_zone = '+04:00'")
    try:
        assert tables.Terminal.objects.get(heart=moment).heart == moment
    finally:
        mariadb.run("SET GLOBAL time_zone = 'SYSTEM'")
