"""Runs the demo's estate on a fast clock, beside its own broker and the portal."""

import getpass
import json
import os
import shutil
from contextlib import ExitStack
from pathlib import Path

from django.conf import settings

from apps.console.management.commands.serve import LOOPBACK, claimable_address
from apps.core import clock
from apps.core.supervisor import Child, supervise
from apps.simulator.isolation import MANAGE
from apps.simulator.live.estate import LiveEstate
from apps.simulator.live.mqtt import Publisher
from apps.simulator.live.server import EstateServer


def mosquitto() -> str | None:
    return shutil.which("mosquitto", path=f"{os.environ.get('PATH', '')}{os.pathsep}/usr/sbin")


def run_show(estate: LiveEstate, port: int, speed: int, address_file: Path) -> None:
    """Until a signal stops it. The portal learns of the gateway and the broker through its environment."""
    broker = None
    with ExitStack() as stack:
        server = stack.enter_context(EstateServer(estate, clock.now))
        os.environ.update(server.settings, PORTAL_URL=f"http://{LOOPBACK}:{port}")
        if program := mosquitto():
            broker_port = claimable_address(LOOPBACK, 0)[1]
            broker = Child("broker", [program, "-c", str(_broker_config(broker_port))])
            stack.callback(broker.end)  # after the portal, whose sensor would report its loss
            os.environ["MQTT_URL"] = f"mqtt://{LOOPBACK}:{broker_port}"
            estate.publish_to(stack.enter_context(Publisher(LOOPBACK, broker_port)))
        address_file.write_text(json.dumps({"url": server.url, "token": server.injection_token}))
        stack.callback(address_file.unlink)
        clock.set_pace(Path(settings.CLOCK_FILE), settings.TMS_DATABASE_URL, estate.now, speed)

        def keep_up() -> None:
            if broker:
                broker.keep_running()
            estate.step(clock.now())

        supervise([Child("portal", [*MANAGE, "serve", f"--port={port}"])], keep_up)


def _broker_config(port: int) -> Path:
    lines = [f"listener {port} {LOOPBACK}", f"user {getpass.getuser()}", "allow_anonymous true", "log_type error"]
    config = settings.DEMO_HOME / "mosquitto.conf"
    config.write_text("\n".join([*lines, "max_queued_messages 20000", "set_tcp_nodelay true", ""]))
    return config
