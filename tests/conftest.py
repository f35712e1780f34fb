import pytest
from django.test import SimpleTestCase
from hypothesis import HealthCheck, settings

from tests.support.estates import any_estate, empty_estate_folder, estate, mariadb_estate  # noqa: F401
from tests.support.fleets import fleet  # noqa: F401
from tests.support.scheduling import pytest_collection_modifyitems, pytest_xdist_auto_num_workers  # noqa: F401
from tests.support.servers import mariadb  # noqa: F401
from tests.support.users import make_user  # noqa: F401

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Django bars every database that a test does not let it create and flush. The estate's are read-only, and ours to make.
SimpleTestCase._add_databases_failures = SimpleTestCase._remove_databases_failures = classmethod(lambda cls: None)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"no skip is allowed: {report.longrepr}"
    return report
