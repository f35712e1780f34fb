"""The estate's models by the names of their tables."""

from django.apps import apps

from apps.estate.models import EstateModel


def own_name(model: type[EstateModel]) -> str:
    """Tillwatch's name for the table, whatever this estate calls it."""
    return str(model._meta.original_attrs["db_table"])


def models_by_own_name() -> dict[str, list[type[EstateModel]]]:
    tables: dict[str, list[type[EstateModel]]] = {}
    for model in apps.get_app_config("estate").get_models():
        if issubclass(model, EstateModel):
            tables.setdefault(own_name(model), []).append(model)
    return tables


def models_by_table() -> dict[str, list[type[EstateModel]]]:
    return {models[0]._meta.db_table: models for models in models_by_own_name().values()}
