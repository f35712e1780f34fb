"""The admin and its theme, set up so that only config.urls loads them, and commands need not."""

from django.apps import AppConfig
from django.contrib.admin.apps import SimpleAdminConfig


class Theme(AppConfig):
    name = "unfold"


class Admin(SimpleAdminConfig):
    default_site = "unfold.sites.UnfoldAdminSite"
