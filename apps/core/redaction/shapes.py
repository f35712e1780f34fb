"""Text with each character put as its class. A search of that for a plain string says cheaply if a rule can match."""

import re


def classes(**patterns: str) -> bytes:
    """A table for `bytes.translate`: a character that matches a pattern becomes that pattern's one-letter name."""
    compiled = {ord(name): re.compile(pattern.encode()) for name, pattern in patterns.items()}
    return bytes(next((name for name, of in compiled.items() if of.match(bytes([byte]))), byte) for byte in range(256))


def ascii_of(text: str) -> bytes:
    return text.encode("ascii", "replace")
