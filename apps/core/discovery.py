from functools import cache
from importlib import import_module
from pkgutil import walk_packages

from django.apps import apps
from django.utils.module_loading import module_has_submodule


@cache
def import_everywhere(name: str) -> None:
    """Import each app's module or whole package of this name, so that what is declared there registers itself."""
    for app in apps.get_app_configs():
        if app.name.startswith("apps.") and module_has_submodule(app.module, name):
            module = import_module(f"{app.name}.{name}")
            for child in walk_packages(getattr(module, "__path__", []), f"{module.__name__}."):
                import_module(child.name)
