"""The playbooks that ship with Tillwatch. Each is Markdown under a TOML heading, and its file's name is its own."""

import tomllib
from importlib.resources import files
from typing import Any

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS

from apps.playbooks.models import Playbook


def starters() -> list[Playbook]:
    found = []
    for file in sorted(files(__package__).joinpath("starters").iterdir(), key=lambda file: file.name):
        _, heading, body = file.read_text("utf-8").split("+++\n", 2)
        origin = {"name": file.name.removesuffix(".md"), "version": 1, "source": Playbook.Source.STARTER}
        found.append(Playbook(**origin, **tomllib.loads(heading), body=body.strip()))
    return found


def install_starters(using: str = DEFAULT_DB_ALIAS, **signal: Any) -> None:
    """As drafts, since only a person activates. No version is ever deleted, so none is installed twice."""
    if using == DEFAULT_DB_ALIAS and "playbook" in signal.get("apps", apps).all_models["playbooks"]:
        taken = set(Playbook.objects.values_list("name", flat=True))
        Playbook.objects.bulk_create([each for each in starters() if each.name not in taken], ignore_conflicts=True)
