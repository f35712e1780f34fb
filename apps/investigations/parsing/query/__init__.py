"""A question for rows or figures, as a typed query. `request` begins it."""
