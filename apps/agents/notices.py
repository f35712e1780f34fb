"""Messages to the mailboxes and chat rooms in NOTICE_URLS."""

from apps.agents.models.incidents import Incident


def send_notice(key: str, title: str, body: str, *, path: str = "", incident: Incident | None = None) -> None:
    """Queue it in the caller's transaction, at most once for a key. `path` is the portal's page to link to."""
