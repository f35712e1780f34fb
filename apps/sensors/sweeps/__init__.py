"""Sweeps compare what the estate's tables show to be wrong now with what was last reported, and observe the rest.

Since they compare states and follow no ids, a row that commits late or changes in place is seen like any other.
"""
