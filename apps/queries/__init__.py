"""The typed query, and running it over the datasets that domains declare."""
