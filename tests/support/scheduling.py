"""How the suite shares the machine. Each worker takes whole files, in the order given here."""

import os
from collections import Counter

import pytest

# Each takes over a quarter of a minute. Begun late, one would leave the other workers idle at the end.
LONGEST_FIRST = [
    "deployment/test_together.py",
    "test_access.py",
    "agents/actions/test_on_mariadb.py",
    "simulator/demo/test_tour.py",
    "measures/test_drill.py",
    "simulator/test_evaluate.py",
    "console/test_serve.py",
    "console/work/test_days.py",
    "sensors/mqtt/test_sensor.py",
]


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since tests of real servers spend much of their time waiting."""
    return (os.cpu_count() or 1) + 1


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """After the long files, those with the most tests. Within a file, pytest-django's order stays."""
    places = {config.rootpath / "tests" / name: place for place, name in enumerate(LONGEST_FIRST)}
    sizes = Counter(item.path for item in items)
    if hasattr(config, "workerinput"):
        items.sort(key=lambda item: (places.get(item.path, len(places)), -sizes[item.path], item.path))
