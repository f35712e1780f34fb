from datetime import timedelta

from apps.agents.incidents.triage import triage
from apps.core.periodic import periodic

periodic(every=timedelta(seconds=5))(triage)
