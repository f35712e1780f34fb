"""Each reader takes from a question the dates, numbers or names that it understands."""
