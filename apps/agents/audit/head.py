"""The chain's newest entry, kept outside the database: a chain cut short is whole in itself."""

import fcntl
import hashlib
import logging
import re
from pathlib import Path
from typing import NamedTuple

from django.db import connection

from apps.agents.audit.seals import folder
from apps.agents.models.chain import AuditEntry

log = logging.getLogger(__name__)
log.setLevel(logging.INFO)  # the head belongs in the log whatever LOG_LEVEL is


class Head(NamedTuple):
    number: int
    mac: str

    def __str__(self) -> str:
        return f"{self.number}:{self.mac}"

    @classmethod
    def parse(cls, text: str) -> "Head":
        if not (found := re.fullmatch(r"([0-9]{1,18}):([a-z2-7]{52})", text.strip())):
            raise ValueError("A head is an entry's number, a colon and its HMAC, as `audit verify` prints it.")
        return cls(int(found[1]), found[2])

    def is_in_chain(self) -> bool:
        return AuditEntry.objects.filter(number=self.number, mac=self.mac).exists()


def current() -> Head | None:
    newest = AuditEntry.objects.order_by("-number").values_list("number", "mac").first()
    return Head(*newest) if newest else None


def path() -> Path:
    """One for each database, since a drill's has a chain of its own."""
    database = hashlib.sha256(str(connection.settings_dict["NAME"]).encode()).hexdigest()[:8]
    return folder() / f"head-{database}"


def exported() -> Head | None:
    return Head.parse(path().read_text()) if path().exists() else None


def export(head: Head) -> None:
    """The file only ever moves along the chain. One that the chain has lost is evidence, and stays."""
    folder().mkdir(mode=0o700, exist_ok=True)
    with (folder() / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        before = exported()
        if before and not before.is_in_chain():
            log.error("The audit chain has lost its exported head %s. Run `manage.py audit verify`.", before)
        elif not before or before.number < head.number:
            draft = path().with_suffix(".new")
            draft.write_text(f"{head}\n")
            draft.replace(path())


def announce() -> None:
    """Also exports it, in case a process died between its commit and its export."""
    if head := current():
        log.info("The audit chain's head is %s", head)
        export(head)
