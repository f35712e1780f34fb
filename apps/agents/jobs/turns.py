from apps.agents.turns import running
from apps.core.jobs import JobKind

TURN = JobKind("turn", running.run, running.give_up)
