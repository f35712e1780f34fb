"""Baselines, calibration and reports' ratings."""

from django.urls import path

from apps.console.views import measures

urlpatterns = [
    path("measures", measures.measures, name="measures"),
    path("measures/take", measures.take, name="take-baseline"),
]
