"""The folder that holds the SQLite files and the generated secret key."""

import contextlib
import os
import secrets
import tempfile
from pathlib import Path


def default_home(base_dir: Path) -> Path:
    is_checkout = (base_dir / "manage.py").exists()
    return base_dir / "var" if is_checkout else Path.home() / ".tillwatch"


def stored_secret_key(home: Path) -> str:
    """The key kept in `home`, generated on first use."""
    path = home / "secret_key"
    if not path.exists():
        # Linking a finished file lets processes that start together agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=home) as draft, contextlib.suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.link(draft.name, path)
    return path.read_text().strip()
