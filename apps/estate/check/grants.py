"""What Tillwatch's account could do to an estate beyond reading it."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from typing import Any

from django.db import connections

from apps.core.databases import ESTATE_ALIASES

HARMLESS = {"SELECT", "USAGE", "SHOW VIEW", "SHOW DATABASES", "SHOW CREATE ROUTINE", "SHOW_ROUTINE"}

_NAME = r"""\*|`(?:[^`]|``)*`|"(?:[^"]|"")*"|\w+"""
_GRANT = re.compile(
    rf"GRANT (?P<privileges>.+?) ON (?:PROCEDURE |FUNCTION |PACKAGE (?:BODY )?)?"
    rf"(?P<database>{_NAME})\.(?P<table>{_NAME}) TO "
)


def write_grants(source: str) -> list[str]:
    """None on SQLite, which has no accounts and is opened read-only."""
    if connections[source].vendor != "mysql":
        return []
    databases = {"mysql", *(str(connections[alias].settings_dict["NAME"]) for alias in ESTATE_ALIASES)}
    return sorted(set(beyond_reading(_every_grant(source), databases)))


def beyond_reading(grants: Iterable[str], databases: Collection[str]) -> Iterator[str]:
    """From the lines of SHOW GRANTS. Only privileges and their objects are quoted: a line may hold a password hash."""
    for line in grants:
        if line.startswith("GRANT PROXY ON "):
            yield "PROXY, which lets it act as another account"
        elif (grant := _GRANT.match(line)) and any(_covers(grant, database) for database in databases):
            privileges = [name.strip() for name in re.sub(r"\([^)]*\)", "", grant["privileges"]).split(",")]
            privileges += ["GRANT OPTION"] if " WITH GRANT OPTION" in line else []
            if excess := [name for name in privileges if name not in HARMLESS]:
                yield f"{', '.join(excess)} on {grant['database']}.{grant['table']}"


def _covers(grant: re.Match[str], database: str) -> bool:
    """In a grant on a whole database, % and _ are wildcards unless escaped."""
    name = grant["database"].strip('`"')
    if grant["table"] != "*":
        return name.lower() == database.lower()
    wildcards = {"*": ".*", "%": ".*", "_": "."}
    pattern = "".join(wildcards.get(part) or re.escape(part[-1]) for part in re.findall(r"\\.|.", name))
    return bool(re.fullmatch(pattern, database, re.IGNORECASE))


def _every_grant(source: str) -> list[str]:
    """With those of each role that the account could take up. Its own connection keeps those roles from any read."""
    with closing(connections[source].copy()) as connection, connection.cursor() as cursor:
        grants = _column(cursor, "SHOW GRANTS")
        if getattr(connection, "mysql_is_mariadb", False):
            own_roles = "SELECT role_name FROM information_schema.applicable_roles WHERE grantee = CURRENT_USER()"
            roles = ["`{}`".format(role.replace("`", "``")) for role in _column(cursor, own_roles)]
        else:
            roles = ["ALL"]
        for role in roles:
            cursor.execute(f"SET ROLE {role}")
            grants += _column(cursor, "SHOW GRANTS")
        return grants


def _column(cursor: Any, statement: str) -> list[str]:
    cursor.execute(statement)
    return [value for (value,) in cursor.fetchall()]
