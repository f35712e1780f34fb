"""A trace, a "why" or a look-up, as a scope for its topic. `request` begins it."""
