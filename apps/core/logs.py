import logging

from apps.core.redaction import redact_text


class RedactingFormatter(logging.Formatter):
    """Masks the whole line, since a traceback can quote what a user or a device sent."""

    def format(self, record: logging.LogRecord) -> str:
        return redact_text(super().format(record))
