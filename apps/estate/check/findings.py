"""How a real estate differs from what Tillwatch expects."""

from django.db import connections
from pydantic import BaseModel, computed_field

from apps.core.databases import ESTATE_ALIASES
from apps.estate.check import grants, matches, schema
from apps.estate.errors import SourceUnavailable, explaining_failures


class Source(BaseModel):
    source: str
    reachable: bool = True
    error: str | None = None
    missing: list[schema.Gap] = []
    write_grants: list[str] = []


class Findings(BaseModel):
    sources: list[Source]
    identity: list[matches.Hop]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        """Match rates have no say: no estate joins perfectly, and only its owner knows what is usual."""
        return not any(source.error or source.missing or source.write_grants for source in self.sources)


def check_estate() -> Findings:
    sources = [_checked(alias) for alias in ESTATE_ALIASES]
    return Findings(sources=sources, identity=[matches.measure(*hop) for hop in matches.HOPS.items()])


def _checked(alias: str) -> Source:
    try:
        with explaining_failures(), connections[alias].wrap_database_errors:
            return Source(source=alias, missing=list(schema.gaps_in(alias)), write_grants=grants.write_grants(alias))
    except SourceUnavailable as error:
        return Source(source=alias, reachable=False, error=str(error))
