"""Runs the demo's estate on a fast clock, beside its own broker and the portal."""

import getpass
import os
import shutil
from contextlib import ExitStack
from pathlib import Path

from django.conf import settings

from apps.console.management.commands.serve import LOOPBACK, claimable_address
from apps.core import clock
from apps.core.supervisor import Child, supervise
from apps.simulator.demo import faults, home
from apps.simulator.demo.estate import DemoEstate
from apps.simulator.isolation import MANAGE
from apps.simulator.live.mqtt import Publisher
from apps.simulator.live.server import EstateServer


def mosquitto() -> str | None:
    return shutil.which("mosquitto", path=f"{os.environ.get('PATH', '')}{os.pathsep}/usr/sbin")


def run_demo(estate: DemoEstate, port: int, speed: int) -> None:
    """Until a signal stops it. The portal learns of the gateway and the broker through its environment."""
    broker = None
    with ExitStack() as stack:
        _set_pace(estate, speed)
        stack.callback(_stop_the_clock, estate)
        server = stack.enter_context(EstateServer(estate, clock.now))
        os.environ.update(server.settings, PORTAL_URL=f"http://{LOOPBACK}:{port}")
        os.environ.update({faults.URL_VARIABLE: f"{server.url}/faults", faults.TOKEN_VARIABLE: server.injection_token})
        if program := mosquitto():
            broker_port = claimable_address(LOOPBACK, 0)[1]
            broker = Child("broker", [program, "-c", str(_broker_config(broker_port))])
            stack.callback(broker.end)  # after the portal, whose sensor would report its loss
            os.environ["MQTT_URL"] = f"mqtt://{LOOPBACK}:{broker_port}"
            estate.publish_to(stack.enter_context(Publisher(LOOPBACK, broker_port)))
        home.write_json(settings.DEMO_HOME / home.ENVIRONMENT_FILE, dict(os.environ))
        stack.callback((settings.DEMO_HOME / home.ENVIRONMENT_FILE).unlink)

        def keep_up() -> None:
            if broker:
                broker.keep_running()
            estate.step(clock.now())
            estate.keep()

        supervise([Child("portal", [*MANAGE, "serve", f"--port={port}"])], keep_up)


def _set_pace(estate: DemoEstate, speed: int) -> None:
    clock.set_pace(Path(settings.CLOCK_FILE), settings.TMS_DATABASE_URL, estate.now, speed)


def _stop_the_clock(estate: DemoEstate) -> None:
    """The portal went on while it was stopping, and none of its records may lie in the future at the next start."""
    estate.step(clock.now())
    estate.keep()
    _set_pace(estate, 0)


def _broker_config(port: int) -> Path:
    lines = [f"listener {port} {LOOPBACK}", f"user {getpass.getuser()}", "allow_anonymous true", "log_type error"]
    config = settings.DEMO_HOME / "mosquitto.conf"
    config.write_text("\n".join([*lines, "max_queued_messages 20000", "set_tcp_nodelay true", ""]))
    return config
