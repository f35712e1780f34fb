"""The settings of sessions, the second factor and single sign-on. docs/settings.md describes them."""

from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

_env = environ.Env()


def _names(setting: str) -> list[str]:
    """Parted by semicolons, since a directory's group names hold commas and spaces."""
    return [name.strip() for name in _env.str(setting, "").split(";") if name.strip()]


SESSION_IDLE_MINUTES: int = max(1, _env.int("SESSION_IDLE_MINUTES", 15))

OIDC_ISSUER: str = _env.str("OIDC_ISSUER", "").rstrip("/")
OIDC_NAME: str = _env.str("OIDC_NAME", "") or "single sign-on"
OIDC_GROUPS_CLAIM: str = _env.str("OIDC_GROUPS_CLAIM", "") or "groups"
OIDC_MERCHANTS_CLAIM: str = _env.str("OIDC_MERCHANTS_CLAIM", "") or "merchants"
OIDC_ROLES = {role: _names(f"OIDC_{role.upper()}S") for role in ("operator", "supervisor", "auditor")}
OIDC_WHOLE_ESTATE = _names("OIDC_WHOLE_ESTATE")

_client = {
    "provider_id": "sso",
    "name": OIDC_NAME,
    "client_id": _env.str("OIDC_CLIENT_ID", ""),
    "secret": _env.str("OIDC_CLIENT_SECRET", ""),
    "settings": {
        "server_url": OIDC_ISSUER,
        "oauth_pkce_enabled": True,
        "scope": sorted({"openid", *(_env.str("OIDC_SCOPES", "") or "profile email").split()}),
    },
}
if OIDC_ISSUER:
    # The provider's answers are trusted because they come over TLS.
    if urlsplit(OIDC_ISSUER).scheme != "https" and urlsplit(OIDC_ISSUER).hostname not in ("127.0.0.1", "localhost"):
        raise ImproperlyConfigured("OIDC_ISSUER starts with https://.")
    if not (_client["client_id"] and _client["secret"]):
        raise ImproperlyConfigured("OIDC_ISSUER needs OIDC_CLIENT_ID and OIDC_CLIENT_SECRET.")
    if not any(OIDC_ROLES.values()):
        raise ImproperlyConfigured("OIDC_ISSUER needs a group in OIDC_OPERATORS, OIDC_SUPERVISORS or OIDC_AUDITORS.")

# django-allauth

ACCOUNT_ADAPTER = "apps.accounts.signing_in.adapters.Accounts"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_LOGIN_TIMEOUT = 300  # seconds from the password to the code
ACCOUNT_REAUTHENTICATION_METHODS = ["password"]
# Its limits are kept in each process's memory. Ours, in apps/accounts/signing_in/guesses.py, are shared.
ACCOUNT_RATE_LIMITS = False

MFA_ADAPTER = "apps.accounts.signing_in.adapters.Factors"
MFA_FORMS = {"authenticate": "apps.accounts.signing_in.forms.CodeForm"}
MFA_SUPPORTED_TYPES = ["totp", "recovery_codes"]
MFA_TOTP_ISSUER = "Tillwatch"
MFA_TOTP_TOLERANCE = 1  # a phone's clock may be half a minute out
MFA_RECOVERY_CODES_SHOW_ONCE = True

SOCIALACCOUNT_ADAPTER = "apps.accounts.signing_in.provider.Admission"
SOCIALACCOUNT_LOGIN_ON_GET = True  # a form could not lead to the provider, under `form-action 'self'`
SOCIALACCOUNT_REQUESTS_TIMEOUT = 10
SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_client] if OIDC_ISSUER else []}}
