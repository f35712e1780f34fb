from django.urls import path

from apps.console.views import readiness

urlpatterns = [
    path("readiness", readiness.overview, name="readiness"),
    path("readiness/<slug:agent>", readiness.of_agent, name="agent-readiness"),
    path("decisions/DEC-<int:number>/verdict", readiness.judge, name="judge"),
]
