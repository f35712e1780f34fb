from apps.policy.learned import declare

LEARNING = declare(
    "learning_is_on",
    default=1,
    least=0,
    most=1,
    meaning="At 0, nightly learning changes nothing. What it has learned stays.",
)
