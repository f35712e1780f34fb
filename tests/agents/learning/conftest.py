from tests.support.outcomes import gateway, shop  # noqa: F401
