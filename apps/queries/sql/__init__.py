"""A query as one DuckDB statement. Names come only from the declarations, and values go as parameters."""
