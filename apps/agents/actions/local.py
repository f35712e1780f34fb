"""The tools that change only Tillwatch's own tables. Each runs in the transaction that records it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from apps.agents.models.decisions import Action
from apps.core import manifests
from apps.tools.gateway.client import Answer


@dataclass(frozen=True)
class LocalTool:
    run: Callable[[Action], Answer]


@cache
def local_tools() -> dict[str, Callable[[Action], Answer]]:
    return {each.run.__name__: each.run for each in manifests.declared("agent", LocalTool)}
