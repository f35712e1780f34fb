"""The rows behind each dataset. Their SQL is DuckDB's, and runs on what was read, never on the estate."""
