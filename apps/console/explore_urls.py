"""Search, subjects' pages, disputes, and what can be done from a report."""

from django.urls import path

from apps.console.views import disputes, investigations, search, subjects

urlpatterns = [
    path("search", search.search, name="search"),
    path("estate/", subjects.rollouts, name="estate"),
    path("estate/rollouts/<int:number>", subjects.rollout, name="rollout"),
    path("estate/days", subjects.settlement_days, name="settlement_days"),
    path("estate/days/<slug:ref>", subjects.settlement_day, name="settlement_day"),
    path("estate/terminals/<path:ref>", subjects.terminal, name="terminal"),
    path("estate/merchants/<path:ref>", subjects.merchant, name="merchant"),
    path("estate/payments/<path:ref>", subjects.payment, name="payment"),
    path("estate/disputes", disputes.home, name="disputes"),
    path("estate/disputes/<int:number>", disputes.detail, name="dispute_file"),
    path("estate/disputes/<int:number>/answers.csv", disputes.answers, name="dispute_answers"),
    path("agents/investigations/history/filter", investigations.filter_history, name="filter_history"),
    path("agents/investigations/<slug:ref>/actions/<int:number>", investigations.file_action, name="file_suggestion"),
]
