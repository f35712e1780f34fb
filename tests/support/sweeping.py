"""Running a sweep at some moment, and reading what it newly observed."""

from datetime import timedelta

from apps.core import clock
from apps.sensors.models import Observation
from apps.sensors.sweeps.running import run_sweep
from tests.support.estates import NOW

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)


def swept(sweep, at=NOW):
    """As in "+push.failed A parameter", with a minus for one that clears."""
    last = Observation.objects.order_by("id").values_list("id", flat=True).last() or 0
    with clock.stopped_at(at):
        run_sweep(sweep)
    rows = Observation.objects.filter(id__gt=last).order_by("id")
    return [f"{'-' if row.clears else '+'}{row.kind} {row.subject_ref} {row.qualifier}".strip() for row in rows]


def latest(**filters):
    return Observation.objects.filter(**filters).latest("id")


def change(estate, model, row, **values):
    connection = estate.connection_of(model)
    stored = [model._meta.get_field(name).get_db_prep_save(value, connection) for name, value in values.items()]
    assignments = ", ".join(f"{name} = %s" for name in values)
    estate.execute(model, f"UPDATE {model._meta.db_table} SET {assignments} WHERE id = %s", [*stored, row["id"]])
