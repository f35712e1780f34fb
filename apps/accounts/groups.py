"""The roles' groups and their permissions in the admin, brought up to date after every migration."""

from typing import Any

from django.apps import AppConfig, apps
from django.contrib import admin
from django.contrib.auth.models import Group, Permission
from django.contrib.contenttypes.models import ContentType
from django.db import DEFAULT_DB_ALIAS

from apps.accounts.roles import Role

SUPERVISED_APPS = {"policy", "playbooks", "llm", "tools"}
RECORD_APPS = {"agents", "sensors", "auditlog"}  # history, which nobody edits


def set_up_roles(app_config: AppConfig, using: str, **signal: Any) -> None:
    """Runs for each app in turn, after Django has made that app's permissions."""
    if using != DEFAULT_DB_ALIAS or app_config.label not in SUPERVISED_APPS | RECORD_APPS | {"accounts"}:
        return
    if not _is_migrated(signal.get("apps", apps)):
        return
    admin.autodiscover()
    groups = {role: Group.objects.get_or_create(name=role.value)[0] for role in Role}
    for model in app_config.get_models() if app_config.label != "accounts" else ():
        if admin.site.is_registered(model):
            is_record = app_config.label in RECORD_APPS or model.__name__.endswith("Call")
            verbs = {Role.AUDITOR: ["view"], Role.SUPERVISOR: ["view"] if is_record else ["view", "add", "change"]}
            for role, allowed in verbs.items():
                granted = Permission.objects.filter(
                    content_type=ContentType.objects.get_for_model(model),
                    codename__in=[f"{verb}_{model._meta.model_name}" for verb in allowed],
                )
                groups[role].permissions.add(*granted)


def _is_migrated(state: Any) -> bool:
    """`migrate APP` may stop before the groups have a table."""
    return "group" in state.all_models["auth"]
