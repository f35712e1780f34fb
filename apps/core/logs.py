import json
import logging
from datetime import UTC, datetime

from apps.core.redaction import redact_text


class RedactingFormatter(logging.Formatter):
    """Masks the whole line, since a traceback can quote what a user or a device sent."""

    def format(self, record: logging.LogRecord) -> str:
        return redact_text(super().format(record))


class JsonFormatter(RedactingFormatter):
    """One object a line. The message, with any traceback, is masked before escapes can disguise a number in it."""

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        fields = {"time": time, "level": record.levelname, "logger": record.name, "process": record.process}
        return json.dumps(fields | {"message": super().format(record)})
