import pytest

from tests.support.fleets import Fleet
from tests.support.servers import Server, free_port, program


@pytest.fixture
def outage(estate):
    """A question about 44 terminals that a template took down."""
    fleet = Fleet(estate)
    exposed = fleet.where(0.4, area="Old Port")
    fleet.push(exposed)
    fleet.drop(exposed[:44])
    return "Why did terminals in Old Port go offline on 18 March 2031 between 11:00 and 13:00?"


@pytest.fixture
def redis(tmp_path):
    port = free_port()
    command = [program("redis-server", "redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with Server([*command, "--dir", tmp_path], port, tmp_path / "redis.log") as server:
        server.url = f"redis://127.0.0.1:{port}/0"
        yield server
