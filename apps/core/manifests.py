"""How engines find what domains declare. Each package in `settings.MANIFESTS` says where its declarations are."""

from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from pkgutil import walk_packages
from types import ModuleType
from typing import Literal, Protocol, TypeVar

from django.conf import settings

Section = Literal[
    "datasets",
    "read_tools",
    "question_kinds",
    "causes",
    "sweeps",
    "actions",
    "agent",
    "verifiers",
    "learning",
    "jobs",
    "schedules",
    "pictures",
]
# Modules are named, not imported, so that a process which only reads never loads what can act.
Manifest = dict[Section, list[str]]


class Named(Protocol):
    @property
    def name(self) -> str: ...


T = TypeVar("T")
N = TypeVar("N", bound=Named)


def declared(section: Section, kind: type[T]) -> list[T]:
    """Every `kind` that stands, alone or in a tuple, at the top of the section's modules, in the manifests' order."""
    values = [value for module in _modules(section) for value in vars(module).values()]
    candidates = [each for value in values for each in (value if isinstance(value, tuple) else [value])]
    return list({id(each): each for each in candidates if isinstance(each, kind)}.values())


def by_name(declarations: Iterable[N]) -> dict[str, N]:
    named: dict[str, N] = {}
    for each in declarations:
        if named.setdefault(each.name, each) is not each:
            raise ValueError(f"{each.name} is declared twice.")
    return named


@cache
def _modules(section: Section) -> list[ModuleType]:
    listed = [(package, name) for package in settings.MANIFESTS for name in _manifest_of(package).get(section, [])]
    return [module for package, name in listed for module in _with_children(f"{package}.{name}")]


def _manifest_of(package: str) -> Manifest:
    manifest: Manifest = import_module(package).MANIFEST
    return manifest


def _with_children(name: str) -> Iterator[ModuleType]:
    yield (module := import_module(name))
    for child in walk_packages(getattr(module, "__path__", []), f"{name}."):
        yield import_module(child.name)
