"""Routed only inside the demo."""

from django.urls import path

from apps.simulator.demo import views

urlpatterns = [
    path("faults", views.faults, name="demo-faults"),
    path("faults/<slug:fault>", views.inject_fault, name="demo-inject"),
]
