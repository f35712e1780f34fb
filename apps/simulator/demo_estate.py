"""The estate that the demo shows."""

import tempfile
from pathlib import Path

from django.conf import settings

from apps.core import clock
from apps.simulator.generator import generate_apart
from apps.simulator.isolation import ESTATE_FILES

EXAMPLE_KINDS = (
    "offline/config",
    "txn/risk_hold",
    "rollout/",
    "push/corrupt_artifact",
    "sla/dump_",
    "offline/area+carrier+coincidence",
    "payments/issuer",
    "risk/mistuned",
)


def build_demo_estate(folder: Path, seed: int = 1) -> list[str]:
    """Replaces the estate in `folder` with one whose history ends now. Returns example questions about it."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as draft:
        shape = (
            "--terminals=2000",
            "--days=45",
            f"--time-zone={settings.TIME_ZONE}",
            f"--as-of={clock.now().isoformat()}",
        )
        paper = generate_apart(Path(draft), str(seed), *shape)
        for name in ESTATE_FILES:
            for journal in folder.glob(f"{name}-*"):
                journal.unlink()
            Path(draft, name).replace(folder / name)
    faults = [case for case in paper.cases if case.phrasing == "plain" and any("." in cause for cause in case.causes)]
    examples = (next((case for case in faults if case.kind.startswith(kind)), None) for kind in EXAMPLE_KINDS)
    return [case.question for case in examples if case]
