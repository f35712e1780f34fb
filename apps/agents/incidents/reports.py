"""The investigations of an incident: those that the orchestrator starts by itself, and those that a person asks for."""

from apps.accounts.models import User
from apps.agents.incidents.locking import Stint, one_at_a_time
from apps.agents.incidents.timeline import add_event, save
from apps.agents.models.incidents import EventKind, Incident, IncidentReport, Severity
from apps.core import clock
from apps.investigations import service
from apps.investigations.models import Investigation
from apps.policy.models import Agent, Policy


def investigate(incident: Incident, user: User | None = None) -> Investigation:
    """Raises what `start_investigation` does, and DoesNotExist for an incident that the user may not see."""
    incident.refresh_from_db(from_queryset=Incident.objects.visible_to(user))
    question = service.NOT_TEXT.sub("", f"{incident.title or incident.summary}. Why?")[-service.LONGEST_QUESTION :]
    investigation = service.start_investigation(question, user, scope=incident.question_scope())
    with one_at_a_time():
        incident.refresh_from_db(fields=["merged_into"])
        whole = incident.merged_into
        IncidentReport.objects.create(
            incident=whole or incident, brought_by=whole and incident, investigation=investigation, unprompted=not user
        )
        add_event(incident, EventKind.INVESTIGATION, f"Started {investigation.ref}.", user, agent=Agent.ORCHESTRATOR)
    return investigation


def start_wanted_reports(stint: Stint) -> None:
    """The gravest first. One that the budget does not cover is left to a person."""
    wanting = sorted(
        Incident.objects.active().filter(wants_report__in=[True]).order_by("pk"),
        key=lambda incident: (-Severity.rank(incident.severity), -(incident.reach or 0)),
    )
    if not wanting:
        return
    budget = Policy.of(Agent.ORCHESTRATOR).daily_questions
    spent = IncidentReport.objects.filter(unprompted=True, at__gte=clock.at(clock.today())).count()
    for number, incident in enumerate(wanting, spent):
        if number < budget:
            investigate(incident)  # it reads the estate, so the lock is not held
        with stint.step():
            if number >= budget:
                text = f"No investigation was started: today's budget of {budget:,} is spent."
                add_event(incident, EventKind.INVESTIGATION, text, agent=Agent.ORCHESTRATOR)
            save(incident, wants_report=False)
