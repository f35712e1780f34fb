"""The most freedom that any policy can give. A policy may only be stricter."""

T1_FLOOR = 0.70
T2_FLOOR = 0.85
INCIDENT_CAP = 25
HOURLY_CAP = 200
FAILURES_TO_OPEN_A_BREAKER = 3
