from typing import Any

from django.apps import AppConfig


class InvestigationsConfig(AppConfig):
    name = "apps.investigations"

    def ready(self) -> None:
        from django_q.signals import post_spawn

        post_spawn.connect(_warm_up)


def _warm_up(**signal: Any) -> None:
    """So that a new worker's first question is as quick as the rest."""
    from django_q.conf import Conf

    from apps.core.jobs import all_job_kinds
    from apps.core.queues import Queue
    from apps.investigations.scope.directory import Directory, in_background
    from apps.investigations.topics import all_topics

    if Queue.INVESTIGATIONS.cluster == Conf.CLUSTER_NAME:
        all_job_kinds()
        all_topics()
        in_background(Directory().indexes)
