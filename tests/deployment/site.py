"""Two hosts, each a `serve` with its web, workers and sensor, on one MariaDB, Redis and Mosquitto."""

import os
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from django.conf import settings
from django.contrib.contenttypes.models import ContentType
from django.db import connections
from django.test import override_settings

from apps.core import clock
from apps.core.databases import writable_database
from apps.simulator.live.estate import LiveEstate
from apps.simulator.live.mqtt import Publisher
from apps.simulator.live.server import EstateServer
from apps.simulator.world.world import Blueprint
from tests.deployment.relay import Relay
from tests.support.estates import reading
from tests.support.mosquitto import Mosquitto
from tests.support.processes import MANAGE, living_processes
from tests.support.providers import ProviderServer, Say
from tests.support.servers import MariaDB, Server, free_port, program, wait_until

SPEED = 5  # of the business clock, by which actions are tried again
PATIENCE = 150


class Host(Server):
    def __init__(self, folder, environment):
        port = free_port()
        folder.mkdir()
        own = {"TILLWATCH_HOME": str(folder), "MQTT_CLIENT_ID": folder.name}
        super().__init__([*MANAGE, "serve", "--port", port], port, folder / "log", environment | own)
        self.url = f"http://127.0.0.1:{port}"

    def child(self, mark):
        """The pid of the process under `serve` that has this in its command or its environment."""
        for pid, parent in living_processes().items():
            with suppress(OSError):
                if parent == self.process.pid:
                    words = b"".join(Path(f"/proc/{pid}/{part}").read_bytes() for part in ("cmdline", "environ"))
                    if mark.encode() in words.split(b"\0"):
                        return pid
        return None

    def health(self):
        try:
            reply = httpx.get(f"{self.url}/healthz", trust_env=False, timeout=30)
        except httpx.TransportError:
            return {}
        return reply.json()["checks"] | {"status": reply.json()["status"], "code": reply.status_code}

    def wait_for_health(self, wanted):
        seen = {}

        def is_so():
            nonlocal seen
            seen = self.health()
            return wanted.items() <= seen.items()

        try:
            wait_until(is_so, wanted, PATIENCE)
        except AssertionError as error:
            raise AssertionError(f"{error}, and saw {seen}") from None

    def manage(self, *arguments, **changes):
        return subprocess.run([*MANAGE, *arguments], env=self.env | changes, capture_output=True, text=True)


class Site:
    """This process reads and writes the site's databases too, as a third host would."""

    def __init__(self, folder, stack):
        self.folder, enter = folder, stack.enter_context
        self.database = enter(MariaDB(folder))
        self.broker = enter(Mosquitto(folder, "persistence true", f"persistence_location {folder}/"))
        port = free_port()
        command = [program("redis-server", "redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
        self.redis = enter(Server([*command, "--dir", folder], port, folder / "redis.log"))

        blueprint = Blueprint("1", 400, 21, settings.TIME_ZONE, clock.now())
        self.live = enter(LiveEstate(blueprint, *map(self.database.fresh_database, ("transactions", "mms"))))
        self.live.publish_to(enter(Publisher("127.0.0.1", self.broker.port)))
        simulator, self.model = enter(EstateServer(self.live)), enter(ProviderServer())
        self.model.plays(Say("I cannot tell."))
        threading.Thread(target=self.model.serve_forever, args=[0.02], daemon=True).start()
        stack.callback(self.model.shutdown)
        self.to_estate, self.to_gateway, self.to_model = (
            enter(Relay(port)) for port in (self.database.port, simulator.server_port, self.model.server_port)
        )

        self.database.run(
            "CREATE USER reader@'127.0.0.1'",
            *(f"GRANT SELECT ON {name}.* TO reader@'127.0.0.1'" for name in ("transactions", "mms")),
        )
        estate = f"mysql://reader@127.0.0.1:{self.to_estate.port}"
        shared = {
            "DATABASE_URL": self.database.fresh_database("portal"),
            "TMS_DATABASE_URL": f"{estate}/transactions",
            "MMS_DATABASE_URL": f"{estate}/mms",
            "SECRET_KEY": settings.SECRET_KEY,  # django-q has read this process's already
            "AUDIT_KEY": "the audit key of both hosts",
            "MQTT_URL": self.broker.url,
            "TMS_ACTIONS_URL": f"http://127.0.0.1:{self.to_gateway.port}/actions",
            "TMS_ACTIONS_TOKEN": simulator.token,
        }
        pace = folder / "clock.json"
        own = {"CLOCK_FILE": str(pace), "SEPARATE_QUEUES": True, "TILLWATCH_HOME": folder, "JOB_LEASE_SECONDS": 6}
        enter(override_settings(**shared, **own))
        enter(reading(self.live.urls))
        enter(_portal_at(shared["DATABASE_URL"]))
        self.start_clock = lambda: clock.set_pace(pace, shared["TMS_DATABASE_URL"], self.live.now, SPEED)
        self.start_clock()

        environment = os.environ | shared
        environment |= {
            "DJANGO_SETTINGS_MODULE": "config.settings",
            "TILLWATCH_CLOCK_FILE": str(pace),
            "REDIS_URL": f"redis://127.0.0.1:{self.redis.port}",
            "OLLAMA_HOST": f"http://127.0.0.1:{self.to_model.port}",
            "WORKERS": "1",
            "JOB_LEASE_SECONDS": "6",
            "ESTATE_QUERY_SECONDS": "2",
            "LOG_FORMAT": "json",
        }
        self.hosts = [Host(folder / name, environment) for name in ("east", "west")]

    def wait_until_well(self):
        for host in self.hosts:
            host.wait_for_health({"status": "ok"})


@contextmanager
def _portal_at(url):
    def point(config):
        connections["default"].close()
        del connections["default"]
        connections.settings["default"] = config
        ContentType.objects.clear_cache()

    before = connections.settings["default"]
    point(before | writable_database(url))
    try:
        yield
    finally:
        point(before)
