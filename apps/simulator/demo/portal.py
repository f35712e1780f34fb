"""The demo's own portal: its logins, and how far its agents may go."""

import json
from collections.abc import Iterator

from django.conf import settings
from django.db import transaction

from apps.accounts.commands import migrate_own_database
from apps.accounts.models import User
from apps.accounts.roles import Role
from apps.accounts.tokens import issue_token, user_for_token
from apps.accounts.users import add_user
from apps.policy.models import Agent, Mode, Policy
from apps.simulator.demo.home import write_json

LOGINS_FILE = "logins.json"
SUPERUSER = "admin"
LOGINS = {
    "operator": (Role.OPERATOR, "asks questions and works on incidents"),
    "supervisor": (Role.SUPERVISOR, "also approves actions, stops agents and injects faults"),
    "supervisor2": (Role.SUPERVISOR, "approves what the first proposes, such as a rollback"),
    "auditor": (Role.AUDITOR, "reads and exports"),
    SUPERUSER: (Role.SUPERVISOR, "a superuser, who also edits users"),
    "integration": (Role.INTEGRATION, "for programs"),
}
# Safe steps on one terminal run unattended. The other agents stay in shadow.
MODES = {"A1": Mode.AUTO_LOW_RISK, "A2": Mode.AUTO_LOW_RISK, "A3": Mode.SUGGEST, "A4": Mode.SUGGEST}


def prepare_portal() -> None:
    """A portal that was kept only has its tables brought up to date."""
    migrate_own_database()
    if (settings.DEMO_HOME / LOGINS_FILE).exists():
        return
    logins = {}
    with transaction.atomic():
        for agent in Agent.values:  # an approval lasts a day, since an hour of the demo's passes in minutes
            Policy.objects.create(agent=agent, mode=MODES.get(agent, Mode.SHADOW), approval_minutes=24 * 60)
        for name, (role, _) in LOGINS.items():
            user, password = add_user(name, role)
            token = issue_token(user) if role is Role.INTEGRATION else ""
            logins[name] = {"password": password, "hash": user.password, "token": token}
        User.objects.filter(username=SUPERUSER).update(is_superuser=True)
    write_json(settings.DEMO_HOME / LOGINS_FILE, logins)


def login_lines() -> Iterator[str]:
    """Only what still works is printed."""
    logins = json.loads((settings.DEMO_HOME / LOGINS_FILE).read_text())
    hashes = dict(User.objects.filter(is_active=True).values_list("username", "password"))
    for name, login in logins.items():
        if name in hashes:
            password = login["password"] if hashes[name] == login["hash"] else "(changed)"
            yield f"  {name:<12} {password:<22} {LOGINS[name][1]}"
        if login["token"] and user_for_token(login["token"]):
            yield f"  {'API token':<12} {login['token']}"
