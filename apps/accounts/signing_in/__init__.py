"""Passwords, the second factor, single sign-on and sessions. docs/signing-in.md has the rules."""
