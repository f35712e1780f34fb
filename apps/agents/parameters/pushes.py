from apps.policy.learned import declare

COOLDOWN = declare(
    "push_cooldown_minutes",
    default=10,
    least=2,
    most=240,
    meaning="How long A2 waits after a push that was lost or refused, before it pushes again.",
)
RETRIES = declare(
    "push_retries", default=3, least=1, most=5, meaning="How often A2 pushes to one terminal before it calls a person."
)
