from tests.support.prometheus import prometheus  # noqa: F401
