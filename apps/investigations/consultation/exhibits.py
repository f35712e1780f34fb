"""Data as a model is shown it: fenced off as untrusted, and cut to fit."""

import json
from typing import Any

from apps.investigations.report import LedgerEntry, Report
from apps.llm.conversation import estimate_tokens
from apps.tools.queries import run_query

LONGEST_STRING = 400
ROW_LIMITS = (500, 200, 100, 50, 25, 12, 6, 3, 1, 0)


def fenced(data: Any) -> str:
    """JSON in which no angle bracket is left, so that nothing inside can close the fence or open another."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"), default=str)
    escaped = text.replace("<", "\\u003c").replace(">", "\\u003e")
    return f"<untrusted_data>{escaped}</untrusted_data>"


def outline(report: Report) -> dict[str, Any]:
    told = {"scope", "clarification", "error", "headline", "cause", "culprit", "confidence", "finding", "hypotheses"}
    return report.model_dump(mode="json", include=told | {"choices", "reading"}, exclude_defaults=True)


def columns_of(entry: LedgerEntry) -> dict[str, dict[str, Any]]:
    """By the names that a reference can hold. Empty unless it is a query's answer."""
    columns = entry.result.get("columns", []) if entry.tool == run_query.name else []
    return {column["name"].replace(":", "_"): column for column in columns}


def readable(entry: LedgerEntry) -> dict[str, Any]:
    """A result as it is shown and referred to. A query's cells go by their columns' names."""
    if not (names := list(columns_of(entry))):
        return entry.result
    rows = [dict(zip(names, row, strict=True)) for row in entry.result["rows"]]
    return {"rows": rows} | {name: entry.result[name] for name in ("all_rows", "capped", "notes")}


def exhibit(entry: LedgerEntry, tokens: int) -> str:
    """Within about `tokens`. Lists are shortened before anything else goes, so the counts survive."""
    heading = {"id": entry.id, "tool": entry.tool, "arguments": entry.params, "summary": entry.summary}
    for most in ROW_LIMITS:
        cuts: list[str] = []
        shown = heading | {"result": _cut(readable(entry), most, "result", cuts)}
        text = fenced(shown | {"cut_to_fit": list(dict.fromkeys(cuts))[:5]} if cuts else shown)
        if estimate_tokens(text) <= tokens:
            return text
    return fenced(heading | {"cut_to_fit": ["the result is left out"]})


def _cut(data: Any, most: int, name: str, cuts: list[str]) -> Any:
    if isinstance(data, dict):
        return {key: _cut(value, most, key, cuts) for key, value in data.items()}
    if isinstance(data, list):
        if len(data) > most:
            cuts.append(f"{name}: the first {most} of {len(data)}")
        return [_cut(item, most, name, cuts) for item in data[:most]]
    if isinstance(data, str) and len(data) > LONGEST_STRING:
        cuts.append(f"{name}: the first {LONGEST_STRING} characters")
        return data[:LONGEST_STRING]
    return data
