"""Settings that reach nothing of the developer's: no `.env`, no configured database, no provider."""

import atexit
import os
import shutil
import tempfile

for name in list(os.environ):
    if (
        name.endswith(("_URL", "_API_KEY"))
        or name.startswith(("NOTICE_", "SHIFT_"))
        or name in {"OLLAMA_HOST", "ESTATE_NAMES_FILE", "ARTIFACT_ROOT"}
    ):
        del os.environ[name]

# The tests start many processes, each of which would compile the project again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

_home = tempfile.mkdtemp(prefix="tillwatch-tests-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
os.environ.update(TILLWATCH_HOME=_home, TILLWATCH_ENV_FILE=os.devnull, TIME_ZONE="Asia/Kolkata")
if _portal := os.environ.get("TEST_PORTAL_DATABASE"):
    os.environ["DATABASE_URL"] = _portal

from config.settings import *  # noqa: E402, F403

if not _portal:
    # A file, so that threads share it as processes do in use.
    DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}  # noqa: F405
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or each test client would first list every static file
