"""Messages to mailboxes and chat rooms: who gets which, and how each is delivered."""

from apps.agents.notices.sending import send_notice

__all__ = ["send_notice"]
