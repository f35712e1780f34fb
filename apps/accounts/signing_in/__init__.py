"""Passwords, the second factor, single sign-on and sessions. docs/security.md has the rules."""
