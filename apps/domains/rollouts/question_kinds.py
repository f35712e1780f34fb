"""How people ask about this domain."""
