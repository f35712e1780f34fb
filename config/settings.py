"""Every setting comes from the environment or `.env`; docs/settings.md describes them."""

import gc
from datetime import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

from apps.core.databases import read_only_database, writable_database
from config.home import default_home, stored_secret_key

BASE_DIR = Path(__file__).resolve().parent.parent

# At Python's usual 700, a third of the time for a large result goes on searching its rows for cycles.
gc.set_threshold(100_000)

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
CURRENCY: str = env.str("CURRENCY", "").strip().upper()  # unset, it is the switch's commonest
USE_TZ = True
USE_I18N = False

INSTALLED_APPS = [
    "config.admin.Theme",
    "config.admin.Admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "config.allauth.Factors",
    "config.allauth.Providers",
    "auditlog",
    "django_htmx",
    "django_q",
    "apps.core",
    "apps.accounts",
    "apps.analysis",
    "apps.estate",
    "apps.queries",
    "apps.llm",
    "apps.policy",
    "apps.playbooks",
    "apps.tools",
    "apps.sensors",
    "apps.investigations",
    "apps.agents",
    "apps.domains",
    "apps.console",
    "apps.api",
    "apps.simulator",
]

# Periodic tasks run in this order, so that one pass carries what a sensor saw on to the agents.
MANIFESTS = [
    "apps.policy",
    "apps.tools",
    "apps.sensors",
    "apps.investigations",
    "apps.domains.sources",
    "apps.domains.fleet",
    "apps.domains.config",
    "apps.domains.rollouts",
    "apps.domains.payments",
    "apps.domains.settlement",
    "apps.domains.risk",
    "apps.domains.infra",
    "apps.domains.oversight",
    "apps.agents",
    "apps.domains.overview",
    "apps.console",
]
ESTATE_DIRECTORY = "apps.estate.facts.coverage.EstateDirectory"
PLAYBOOK_CATALOGUE = "apps.agents.playbook_catalogue.CATALOGUE"

# Databases

# `manage.py demo` starts itself again with the demo's folder as its home, and none of the owner's settings.
INSIDE_DEMO: bool = env.bool("TILLWATCH_INSIDE_DEMO", False)
DEMO_HOME = TILLWATCH_HOME if INSIDE_DEMO else TILLWATCH_HOME / "demo"
DEMO_EXAMPLES = DEMO_HOME / "examples.json"
DATABASE_URL: str = env.str("DATABASE_URL", "")
TMS_DATABASE_URL: str = env.str("TMS_DATABASE_URL", "")
JPOS_DATABASE_URL: str = env.str("JPOS_DATABASE_URL", "") or TMS_DATABASE_URL
MMS_DATABASE_URL: str = env.str("MMS_DATABASE_URL", "")
ESTATE_NAMES_FILE: str = env.str("ESTATE_NAMES_FILE", "")
ESTATE_QUERY_SECONDS: float = env.float("ESTATE_QUERY_SECONDS", 10)
ARTIFACT_ROOT: str = env.str("ARTIFACT_ROOT", "")

# The demo stands in only for a whole estate: simulated merchants must never be joined to real terminals.
READS_DEMO_ESTATE = INSIDE_DEMO or not (TMS_DATABASE_URL or JPOS_DATABASE_URL or MMS_DATABASE_URL)
_stand_in = DEMO_HOME if READS_DEMO_ESTATE else TILLWATCH_HOME / "unset"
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
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "home"
CSRF_FAILURE_VIEW = "apps.console.views.errors.stale_form"
SESSION_COOKIE_AGE = 12 * 3600

from config.signing_in import *  # noqa: E402, F403 - after `.env` has been read

BEHIND_TLS_PROXY: bool = env.bool("BEHIND_TLS_PROXY", False)
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = BEHIND_TLS_PROXY
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if BEHIND_TLS_PROXY else None
SECURE_REDIRECT_EXEMPT = [r"^healthz$"]  # a load balancer asks each host directly
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if BEHIND_TLS_PROXY else 0
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]  # HSTS for subdomains and preloading bind the whole domain

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "apps.accounts.signing_in.middleware.session_middleware",
    "apps.accounts.access.bearer_token_middleware",
    "allauth.account.middleware.AccountMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "apps.console.middleware.browser_policy_middleware",
    "apps.api.errors.wrong_method_middleware",
    "apps.policy.submissions.SubmissionGuard",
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
                "apps.console.navigation.frame",
                "apps.policy.banner.kill_switches",
            ]
        },
    }
]

STATIC_URL = "/static/"
# Swagger UI ships with django-ninja. Listing that as an app would make every command import it.
_ninja = find_spec("ninja")
STATICFILES_DIRS = [BASE_DIR / "static", Path(str(_ninja and _ninja.origin)).with_name("static")]
WHITENOISE_USE_FINDERS = True

_HUE = 200  # as --hue in static/portal/tokens.css
_SHADES = {50: 98, 100: 95, 200: 90, 300: 83, 400: 73, 500: 60, 600: 49, 700: 42, 800: 33, 900: 24, 950: 17}
UNFOLD = {
    "SITE_TITLE": "Tillwatch",
    "SITE_HEADER": "Tillwatch",
    "SITE_URL": "/agents/",
    "SITE_ICON": f"{STATIC_URL}portal/icon.svg",
    "SITE_FAVICONS": [{"rel": "icon", "type": "image/svg+xml", "href": f"{STATIC_URL}portal/icon.svg"}],
    "STYLES": [f"{STATIC_URL}admin/tillwatch.css"],
    "DASHBOARD_CALLBACK": "apps.policy.admin.home.overview",
    "SIDEBAR": {"navigation": "apps.policy.admin.sidebar.sections"},
    "COLORS": {"primary": {str(shade): f"oklch({light}% .085 {_HUE})" for shade, light in _SHADES.items()}},
}

# Workers

REDIS_URL: str = env.str("REDIS_URL", "")
if REDIS_URL and not REDIS_URL.startswith(("redis://", "rediss://", "unix://")):
    raise ImproperlyConfigured("REDIS_URL starts with redis://, rediss:// or unix://.")
JOB_LEASE_SECONDS: float = max(1, env.float("JOB_LEASE_SECONDS", 20))

# The socket's timeout must outlast the layer's five-second blocking read, or an idle listener dies.
_redis = {"address": REDIS_URL, "socket_timeout": 15, "socket_connect_timeout": 2}
_hints = {"BACKEND": "channels_redis.core.RedisChannelLayer", "CONFIG": {"hosts": [_redis], "prefix": "tillwatch"}}
CHANNEL_LAYERS = {"hints": _hints} if REDIS_URL else {}

# A cluster costs four processes beside its workers, so a portal on SQLite serves every queue with one.
SEPARATE_QUEUES: bool = env.bool("SEPARATE_QUEUES", DATABASES["default"]["ENGINE"].endswith("mysql"))
SERVE_ID: str = env.str("TILLWATCH_SERVE_ID", "")  # `serve` gives its own clusters this name
Q_CLUSTER: dict[str, Any] = {
    "name": "tillwatch",
    "orm": "default",  # never Redis: its broker loses the tasks of a cluster that crashes
    "broker_class": "apps.core.orm_broker.Broker",
    "poll": 0.05,
    "workers": max(1, env.int("WORKERS", 2 if SEPARATE_QUEUES else 3)),
    "timeout": 600,
    "retry": 1800,
    "queue_limit": 1,
    "recycle": 10**9,  # a new worker is slow, so one is replaced only once a large job has swollen it
    "max_rss": 320_000,  # kB
    "max_attempts": 1,
    "ack_failures": True,
    "catch_up": False,
    "ALT_CLUSTERS": {"investigations": {}, "actions": {}},
}

# Outside services; each is off while unset

MCP_OUTSIDE_HOSTS: list[str] = env.list("MCP_OUTSIDE_HOSTS", default=[])
MQTT_URL: str = env.str("MQTT_URL", "")
MQTT_CLIENT_ID: str = env.str("MQTT_CLIENT_ID", "")
PROMETHEUS_URL: str = env.str("PROMETHEUS_URL", "")
PROMETHEUS_SIGNALS_FILE: str = env.str("PROMETHEUS_SIGNALS_FILE", "")
TMS_ACTIONS_URL: str = env.str("TMS_ACTIONS_URL", "")
TMS_ACTIONS_TOKEN: str = env.str("TMS_ACTIONS_TOKEN", "")
RETRY_JOB_WORKERS: list[str] = env.list("RETRY_JOB_WORKERS", default=[])
NOTICE_URLS: list[str] = env.str("NOTICE_URLS", "").split()
NOTICE_CHANNELS: dict[str, list[str]] = {
    name.removeprefix("NOTICE_CHANNEL_").lower(): urls.split()
    for name, urls in sorted(env.ENVIRON.items())
    if name.startswith("NOTICE_CHANNEL_") and urls.strip()
}
try:
    SHIFT_STARTS = sorted(
        {time.fromisoformat(f"{start.strip():0>5}") for start in env.list("SHIFT_STARTS", default=[])}
    )
except ValueError:
    raise ImproperlyConfigured("SHIFT_STARTS is a list of business times, such as 08:00,20:00.") from None
SHIFT_STARTS = SHIFT_STARTS or [time(8), time(20)]
PORTAL_URL: str = env.str("PORTAL_URL", "").rstrip("/")

# Records

AUDIT_KEY: str = env.str("AUDIT_KEY", "")
OBSERVATION_DAYS: int = max(1, env.int("OBSERVATION_DAYS", 30))
REPORT_DAYS: int = max(1, env.int("REPORT_DAYS", 366))
AUDITLOG_DISABLE_REMOTE_ADDR = True  # it would believe any X-Forwarded-For

# Only a simulation sets this: a file that says how fast its clock runs.
CLOCK_FILE: str = env.str("TILLWATCH_CLOCK_FILE", "")

LOG_FORMAT: str = env.str("LOG_FORMAT", "") or "text"
if LOG_FORMAT not in ("text", "json"):
    raise ImproperlyConfigured("LOG_FORMAT is text or json.")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"class": "apps.core.logs.RedactingFormatter", "format": "%(levelname)s %(name)s: %(message)s"},
        "json": {"class": "apps.core.logs.JsonFormatter"},
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": LOG_FORMAT}},
    "root": {"handlers": ["stderr"], "level": env.str("LOG_LEVEL", "WARNING")},
    "loggers": {"django": {"handlers": []}, "django.request": {"level": "ERROR"}},
}
