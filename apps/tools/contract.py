"""What a read tool is: a typed function, declared once, from which every schema and listing derives."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from inspect import cleandoc
from typing import Any, Generic, Literal, TypeVar, get_type_hints

from apps.core import manifests
from apps.estate.facts.shapes import Arguments, Result

Server = Literal["tms", "settlement", "switch", "risk", "infra", "investigator"]


A = TypeVar("A", bound=Arguments)
R = TypeVar("R", bound=Result)


@dataclass(frozen=True)
class ReadTool(Generic[A, R]):
    name: str
    description: str
    server: Server
    arguments: type[A]
    result: type[R]
    query: Callable[[A], R]
    scans_fleet: bool


def read_tool(server: Server, *, scans_fleet: bool = False) -> Callable[[Callable[[A], R]], ReadTool[A, R]]:
    """Make a tool of a typed function. Its docstring is what a model or an MCP client is told of it."""

    def register(query: Callable[[A], R]) -> ReadTool[A, R]:
        arguments, result = get_type_hints(query).values()
        return ReadTool(query.__name__, cleandoc(query.__doc__ or ""), server, arguments, result, query, scans_fleet)

    return register


@cache
def all_tools() -> dict[str, ReadTool[Any, Any]]:
    return dict(sorted(manifests.by_name(manifests.declared("read_tools", ReadTool)).items()))
