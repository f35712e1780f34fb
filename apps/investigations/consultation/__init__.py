"""Consulting a model after the built-in reasoner, and checking what it says."""
