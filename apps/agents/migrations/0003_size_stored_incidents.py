"""Gives stored incidents their sizes, stored merges their way back, and each alert one open finding."""

import hashlib
import json

from django.db import migrations
from django.db.models import Count, F, Q


def size_incidents(apps, schema_editor):
    Finding, Incident = apps.get_model("agents", "Finding"), apps.get_model("agents", "Incident")
    lasting = Q(cleared_at=None)
    sizes = Finding.objects.filter(subject_type="terminal").exclude(incident=None).values_list("incident").annotate(
        terminals=Count("subject_ref", distinct=True),
        still=Count("subject_ref", distinct=True, filter=lasting),
        merchants=Count("mid", distinct=True, filter=~Q(mid="")),
        merchants_still=Count("mid", distinct=True, filter=lasting & ~Q(mid="")),
    )
    for pk, terminals, still, merchants, merchants_still in list(sizes):
        Incident.objects.filter(pk=pk).update(
            terminals=terminals, terminals_still=still, reach=still, merchants=merchants_still if still else merchants
        )


def trace_merges(apps, schema_editor):
    Finding, Incident = apps.get_model("agents", "Finding"), apps.get_model("agents", "Incident")
    Incident.objects.exclude(merged_into=None).update(joined=F("merged_into"))
    for pk, whole in list(Incident.objects.exclude(merged_into=None).values_list("pk", "merged_into")):
        Finding.objects.filter(home=pk, incident=whole).update(brought_by=pk)


def key_alerts_by_fingerprint(apps, schema_editor):
    """An alert's earlier episodes end where the next began."""
    Finding, Incident = apps.get_model("agents", "Finding"), apps.get_model("agents", "Incident")
    next_began = {}
    for finding in list(Finding.objects.filter(condition="alert", cleared_at=None).order_by("-raised_at", "-pk")):
        finding.key = hashlib.sha256(json.dumps(["alert", finding.subject_ref, ""]).encode()).hexdigest()
        if finding.key in next_began:
            finding.cleared_at, finding.due_at = next_began[finding.key], None
            going_on = Incident.objects.filter(pk=finding.incident_id, status__in=("open", "acknowledged"))
            going_on.update(review_at=finding.cleared_at)
        next_began[finding.key] = finding.raised_at
        finding.save()


class Migration(migrations.Migration):
    dependencies = [("agents", "0002_on_call")]

    operations = [
        migrations.RunPython(size_incidents, migrations.RunPython.noop),
        migrations.RunPython(trace_merges, migrations.RunPython.noop),
        migrations.RunPython(key_alerts_by_fingerprint, migrations.RunPython.noop),
    ]
