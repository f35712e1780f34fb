"""Workers find a kind of job by importing each app's `jobs`."""

from apps.investigations.disputes import ANSWER_DISPUTES

__all__ = ["ANSWER_DISPUTES"]
