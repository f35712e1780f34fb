"""The real sweeps and triage, over a live simulated estate."""

from datetime import timedelta

from apps.agents.incidents.triage import triage
from apps.agents.models import Incident
from apps.core import jobs
from apps.domains.fleet.sweeps.flapping import FLAPPING
from apps.domains.fleet.sweeps.silence import SILENCE
from apps.sensors.conditions import Kind
from apps.sensors.models import Observation
from apps.sensors.sweeps.contract import all_sweeps
from apps.sensors.sweeps.running import run_sweep
from tests.support.live import start_live  # noqa: F401


def watching(*sweeps):
    def tick():
        for sweep in sweeps:
            run_sweep(sweep)
        with jobs.without_workers():
            triage()

    return tick


def test_a_week_of_closings_strays_and_flapping_raises_no_cohort(start_live):  # noqa: F811
    live = start_live(terminals=300)
    live.inject("flapping")
    live.run(watching(SILENCE, FLAPPING), timedelta(minutes=30), days=7)
    drops = Observation.objects.filter(kind=Kind.OFFLINE, clears=False)
    assert drops.filter(data__habitual=True).count() > 300
    assert drops.filter(data__habitual=False).count() > 15
    assert Incident.objects.filter(condition=Kind.FLAPPING).exists()
    assert set(Incident.objects.values_list("subject_type", "severity")) == {("terminal", "low")}
    assert Incident.objects.count() < 30


def test_two_faults_at_once_are_two_incidents_each_with_its_cause(start_live):  # noqa: F811
    live = start_live(terminals=600)
    outage, template = live.inject("network_outage"), live.inject("bad_template")
    live.run(watching(*all_sweeps()), minutes=25)
    jobs.drain()
    grave = {incident.agent: incident for incident in Incident.objects.active().filter(severity="high")}
    assert (len(grave), grave["A1"].segment) == (2, outage.culprit)
    assert grave["A2"].subject_ref == str(template.culprit["template_id"])
    causes = {agent: incident.reports(None).last().cause for agent, incident in grave.items()}
    assert causes == {"A1": "offline.network", "A2": "push.bad_template"}
