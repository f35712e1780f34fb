"""Extracts kept as Parquet files, and compared with the estate before they are used. docs/queries.md has the rules."""
