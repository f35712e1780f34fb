from tests.support.providers import providers  # noqa: F401
