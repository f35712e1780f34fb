"""How a real estate differs from what Tillwatch expects."""

from django.db import connections
from pydantic import BaseModel, computed_field

from apps.core.databases import ESTATE_ALIASES
from apps.estate.check import grants, matches, schema, values
from apps.estate.check.suggestions import suggested_mapping
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.standing import unchecked


class Source(BaseModel):
    source: str
    reachable: bool = True
    error: str | None = None
    missing: list[schema.Gap] = []
    write_grants: list[str] = []
    faults: list[values.Problem] = []


class Findings(BaseModel):
    sources: list[Source]
    identity: list[matches.Hop]
    suggested_mapping: str  # TOML; empty if there is nothing to add

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        """Match rates have no say, since no estate joins perfectly. Nor has an index, which costs only speed."""
        return not any(
            source.error or source.write_grants or source.faults or any(gap.kind != "index" for gap in source.missing)
            for source in self.sources
        )


def check_estate() -> Findings:
    sources = [_checked(alias) for alias in ESTATE_ALIASES]
    faults = values.faults_in_values() if sources[0].reachable else []
    for source in sources:
        source.faults = [values.Problem.of(fault) for fault in faults if fault.source == source.source]
    with unchecked():
        identity = [matches.measure(*hop) for hop in matches.HOPS.items()]
    suggestion = suggested_mapping([gap for source in sources for gap in source.missing], faults)
    return Findings(sources=sources, identity=identity, suggested_mapping=suggestion)


def _checked(alias: str) -> Source:
    try:
        with explaining_failures(), connections[alias].wrap_database_errors:
            return Source(source=alias, missing=list(schema.gaps_in(alias)), write_grants=grants.write_grants(alias))
    except SourceUnavailable as error:
        return Source(source=alias, reachable=False, error=str(error))
