"""django-allauth's apps, set up so that only the pages load its OAuth client, and commands need not."""

from allauth.mfa.apps import MFAConfig
from allauth.socialaccount.apps import SocialAccountConfig


class Factors(MFAConfig):  # type: ignore[misc]
    def ready(self) -> None:
        """Its own only guards the adding of email addresses, for which there is no page here."""


class Providers(SocialAccountConfig):  # type: ignore[misc]
    def ready(self) -> None:
        """apps/accounts/signing_in/provider.py registers the one provider."""
