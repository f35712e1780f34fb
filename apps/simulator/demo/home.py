"""The demo's folder and its lock, and how other commands find a demo that is running."""

import fcntl
import json
import os
import sys
from pathlib import Path
from typing import Any, NoReturn

from django.conf import settings

from apps.simulator.isolation import isolated_environment, provider_variables

ENVIRONMENT_FILE = "environment.json"
# They start a portal or an estate of their own.
NEVER_JOIN = {"demo", "serve", "qcluster", "sense", "simulate", "evaluate", "drill", "bench"}


def take_lock() -> int | None:
    """None if a demo holds it."""
    lock = os.open(settings.TILLWATCH_HOME / "demo.lock", os.O_CREAT | os.O_WRONLY, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(lock)
        return None
    return lock


def demo_environment() -> dict[str, str]:
    return isolated_environment(settings.DEMO_HOME, settings.TIME_ZONE) | {
        "TILLWATCH_ENVIRONMENT": "demo",
        "TILLWATCH_INSIDE_DEMO": "1",
        "TILLWATCH_CLOCK_FILE": str(settings.DEMO_HOME / "clock.json"),
    }


def running_environment() -> dict[str, str] | None:
    """That of the demo's portal. None unless it is running, since a demo that was killed leaves the file behind."""
    try:
        environment: dict[str, str] = json.loads((settings.DEMO_HOME / ENVIRONMENT_FILE).read_text())
    except FileNotFoundError:
        return None
    if (lock := take_lock()) is not None:
        os.close(lock)
        return None
    return environment


def environment_to_join(command: str) -> dict[str, str] | None:
    """Only where no database is configured, so that a command meant for a real portal never lands in the demo."""
    if settings.INSIDE_DEMO or settings.DATABASE_URL or not settings.READS_DEMO_ESTATE or command in NEVER_JOIN:
        return None
    environment = running_environment()
    return environment and environment | provider_variables("anthropic", "openai", "ollama")


def start_again_in(environment: dict[str, str], *arguments: str) -> NoReturn:
    os.execve(sys.executable, [sys.executable, "-m", "config.cli", *arguments], environment)  # noqa: S606


def write_json(path: Path, content: Any) -> None:
    """Whole or not at all, and for its owner's eyes only."""
    draft = path.with_suffix(".draft")
    draft.touch(0o600)
    draft.write_text(json.dumps(content))
    draft.replace(path)
