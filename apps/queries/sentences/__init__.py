"""A query and its answer in words, written by code."""
