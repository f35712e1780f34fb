import socket
import sys
from argparse import ArgumentTypeError
from functools import partial
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser
from django.urls import reverse

from apps.accounts.commands import PortalCommand, migrate_own_database
from apps.accounts.models import User
from apps.console.monitoring import keys
from apps.core import queues
from apps.core.jobs_watch import WorkerWatch
from apps.core.queues import Queue
from apps.core.supervisor import Child, supervise

DEFAULT_PORT = 8000
LOOPBACK = "127.0.0.1"
MANAGE = (sys.executable, "-m", "django")


class Command(PortalCommand):
    help = "Runs the web server, the workers and the MQTT sensor, and starts again whichever dies."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=port_number, default=DEFAULT_PORT)
        parser.add_argument("--host", default=LOOPBACK, help="the IPv4 address to listen on; see ALLOWED_HOSTS")

    def handle(self, host: str, port: int, **options: Any) -> None:
        host, port = claimable_address(host, port)
        if not settings.DATABASE_URL:
            migrate_own_database()
        if wrong := keys.differing():
            raise CommandError(keys.explained(wrong))
        queues.forget_serves_gone()
        if not User.objects.exists():
            self.stderr.write("Nobody can log in yet. Run `manage.py adduser NAME --role operator`.", str)
        watch, announced = WorkerWatch(), False

        def each_tick() -> None:
            nonlocal announced
            watch.look()
            if not announced and _answers(host, port):
                announced = True
                self.stdout.write(f"Tillwatch is at http://{host}:{port}{reverse('investigations')} (Ctrl-C stops it)")
                self.stdout.flush()

        supervise(_children(host, port, watch), each_tick)


def _children(host: str, port: int, watch: WorkerWatch) -> list[Child]:
    web = [sys.executable, "-m", "daphne", "--bind", host, "--port", str(port), "--verbosity", "0", "--no-server-name"]
    if settings.BEHIND_TLS_PROXY:
        web.append("--proxy-headers")
    children = [Child("web", [*web, "config.asgi:application"])]
    for cluster in queues.clusters():
        # django-q reads the name as it is imported, before it has parsed `--name`.
        workers = [
            "env",
            f"Q_CLUSTER_NAME={cluster}",
            f"TILLWATCH_SERVE_ID={watch.serve_id}",
            *MANAGE,
            "qcluster",
            "--skip-checks",
        ]
        name = "workers" if cluster is Queue.DEFAULT else f"{cluster} workers"
        children.append(Child(name, workers, partial(watch.is_stuck, cluster)))
    if settings.MQTT_URL:
        children.append(Child("sensor", [*MANAGE, "sense"]))
    return children


def port_number(text: str) -> int:
    if not (text.isdecimal() and int(text) <= 65535):
        raise ArgumentTypeError("a port is from 1 to 65535, or 0 for any that is free")
    return int(text)


def claimable_address(host: str, port: int) -> tuple[str, int]:
    try:
        with socket.create_server((host, port)) as probe:
            address: tuple[str, int] = probe.getsockname()
            return address
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise CommandError(f"Cannot listen on {host}, port {port}: {cause}. Choose another with --port.") from None


def _answers(host: str, port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0
