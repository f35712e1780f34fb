from tests.support.live import live, start_live  # noqa: F401
