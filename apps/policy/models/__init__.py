from apps.policy.models.admissions import Breaker, BudgetRefusal, GateLock, PastRuling, Reservation
from apps.policy.models.agents import Agent, Mode
from apps.policy.models.learning import CalibrationCurve, Demotion, LearnedParameter
from apps.policy.models.policies import Consult, Policy
from apps.policy.models.switches import Switch
from apps.policy.models.windows import MaintenanceWindow

__all__ = [
    "Agent",
    "Breaker",
    "BudgetRefusal",
    "CalibrationCurve",
    "Consult",
    "Demotion",
    "GateLock",
    "LearnedParameter",
    "MaintenanceWindow",
    "Mode",
    "PastRuling",
    "Policy",
    "Reservation",
    "Switch",
]
