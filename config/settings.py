"""Every setting comes from the environment or `.env`; docs/settings.md describes them."""

from pathlib import Path
from typing import Any

import environ

from apps.core.databases import read_only_database, writable_database
from config.home import default_home, stored_secret_key

BASE_DIR = Path(__file__).resolve().parent.parent

env = environ.Env()
if (env_file := Path(env.str("TILLWATCH_ENV_FILE", ".env"))).is_file():
    env.read_env(env_file)

TILLWATCH_HOME = Path(env.str("TILLWATCH_HOME", "") or default_home(BASE_DIR)).expanduser().resolve()
TILLWATCH_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
TILLWATCH_ENVIRONMENT: str = env.str("TILLWATCH_ENVIRONMENT", "production")

DEBUG: bool = env.bool("DEBUG", False)
SECRET_KEY: str = env.str("SECRET_KEY", "") or stored_secret_key(TILLWATCH_HOME)
ALLOWED_HOSTS: list[str] = env.list("ALLOWED_HOSTS", default=["127.0.0.1", "localhost", "[::1]"])

TIME_ZONE: str = env.str("TIME_ZONE", "") or "UTC"
USE_TZ = True
USE_I18N = False

INSTALLED_APPS = [
    "unfold",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_htmx",
    "django_q",
    "apps.core",
    "apps.accounts",
    "apps.analysis",
    "apps.estate",
    "apps.llm",
    "apps.policy",
    "apps.tools",
    "apps.investigations",
    "apps.console",
    "apps.api",
    "apps.simulator",
]

# Databases

DEMO_HOME = TILLWATCH_HOME / "demo"
DATABASE_URL: str = env.str("DATABASE_URL", "")
TMS_DATABASE_URL: str = env.str("TMS_DATABASE_URL", "")
JPOS_DATABASE_URL: str = env.str("JPOS_DATABASE_URL", "") or TMS_DATABASE_URL
MMS_DATABASE_URL: str = env.str("MMS_DATABASE_URL", "")
ESTATE_NAMES_FILE: str = env.str("ESTATE_NAMES_FILE", "")
ESTATE_QUERY_SECONDS: float = env.float("ESTATE_QUERY_SECONDS", 10)
ARTIFACT_ROOT: str = env.str("ARTIFACT_ROOT", "")

# The demo stands in only for a whole estate: simulated merchants must never be joined to real terminals.
_stand_in = TILLWATCH_HOME / "unset" if TMS_DATABASE_URL or JPOS_DATABASE_URL or MMS_DATABASE_URL else DEMO_HOME
DATABASES = {
    "default": writable_database(DATABASE_URL or f"sqlite:///{TILLWATCH_HOME}/portal.sqlite3"),
    "tms": read_only_database(TMS_DATABASE_URL or f"sqlite:///{_stand_in}/transactions.sqlite3", ESTATE_QUERY_SECONDS),
    "jpos": read_only_database(
        JPOS_DATABASE_URL or f"sqlite:///{_stand_in}/transactions.sqlite3", ESTATE_QUERY_SECONDS
    ),
    "mms": read_only_database(MMS_DATABASE_URL or f"sqlite:///{_stand_in}/mms.sqlite3", ESTATE_QUERY_SECONDS),
}
DATABASE_ROUTERS = ["apps.estate.routers.EstateRouter"]
MIGRATION_MODULES = {"estate": None}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Web

ROOT_URLCONF = "config.urls"
AUTH_USER_MODEL = "accounts.User"

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [BASE_DIR / "static"]
WHITENOISE_USE_FINDERS = True

# Workers

REDIS_URL: str = env.str("REDIS_URL", "")

Q_CLUSTER: dict[str, Any] = {
    "name": "tillwatch",
    "orm": "default",
    "workers": env.int("WORKERS", 2),
    "timeout": 600,
    "retry": 1800,
    "queue_limit": 1,
    "max_attempts": 1,
    "ack_failures": True,
    "catch_up": False,
}

# Outside services; each is off while unset

MCP_OUTSIDE_HOSTS: list[str] = env.list("MCP_OUTSIDE_HOSTS", default=[])

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "redacted": {"class": "apps.core.logs.RedactingFormatter", "format": "%(levelname)s %(name)s: %(message)s"}
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "redacted"}},
    "root": {"handlers": ["stderr"], "level": env.str("LOG_LEVEL", "WARNING")},
    "loggers": {"django": {"handlers": []}},
}
