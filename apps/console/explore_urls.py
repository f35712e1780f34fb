"""Search, subjects' pages and disputes."""

from django.urls import path

from apps.console.views import disputes, search, subjects

urlpatterns = [
    path("search", search.search, name="search"),
    path("estate/", subjects.rollouts, name="estate"),
    path("estate/rollouts", subjects.rollouts, name="rollouts"),
    path("disputes", disputes.home, name="disputes"),
]
