"""From words to a typed request. `parser.parse` is the way in."""
