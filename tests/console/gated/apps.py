"""Added to the real processes under test: stops their clock, and holds a run half way while a file exists."""

import os
import time
from contextvars import ContextVar
from datetime import datetime
from pathlib import Path

from django.apps import AppConfig


class GatedConfig(AppConfig):
    name = "tests.console.gated"

    def ready(self):
        from apps.core import clock
        from apps.investigations.evidence import Inquiry

        clock._stopped_at = ContextVar("stopped_at", default=datetime.fromisoformat(os.environ["GATED_NOW"]))  # noqa: B039
        gate, announce = Path(os.environ["GATE"]), Inquiry.announce

        def announce_and_wait(inquiry):
            announce(inquiry)
            if any(hypothesis.verdict == "refuted" for hypothesis in inquiry.report.hypotheses):
                while gate.exists():
                    time.sleep(0.02)

        Inquiry.announce = announce_and_wait
