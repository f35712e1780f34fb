"""A small fleet, with a sound history of pushes and rollouts, to which a test sends one more."""

import hashlib
import random
from datetime import timedelta

from apps.estate import models as tables
from tests.support.estates import NOW

BUILT, DAMAGED = (hashlib.sha256(content).hexdigest() for content in (b"built", b"damaged"))
PUSHED_AT = NOW - timedelta(days=1)
VENDORS = {"P1": "Pico", "P2": "Pico", "T9": "Tern"}


def serial(number):
    return f"SN{number:04}"


class Deployments:
    def __init__(self, estate, size=240, changes=None):
        """Every terminal is online on parameter version 1, but for `changes`, a dict by terminal number."""
        self.estate, self.random = estate, random.Random(1)
        self.terminals = [self._terminal(number) | (changes or {}).get(number, {}) for number in range(size)]
        estate.add_all(tables.Terminal, self.terminals)

    def _terminal(self, number):
        model = list(VENDORS)[number % 3]
        return {
            "serial_number": serial(number),
            "model": model,
            "vendor": VENDORS[model],
            "firmware_version": f"7.{number % 4}.{number % 7}",
            "carrier": f"Net{number % 5}",
            "area": self.random.choice(["Docks", "Hill", "Mall"]),
            "merchant_id": f"M{number // 4}",
            "status": "online",
            "heart": NOW,
            "parameter_config_version": "1",
        }

    def template(self, version="2", at=PUSHED_AT, size=300_000, **columns):
        row = {"name": "Base", "config_type": "parameter", "is_active": True, "content": {"limit": version}} | columns
        template = self.estate.add_all(tables.Template, [row | {"version": version, "inserted_at": at}])[0]
        self.estate.add(tables.ConfigFile, template_id=template["id"], checksum=BUILT, file_size=size)
        return template

    def push(self, template, replies, *, at=None, checksum=BUILT, applies=lambda terminal: True):
        """`replies(terminal)` gives the status of each try, half an hour apart."""
        rows, applied = [], []
        for terminal in self.terminals:
            statuses = replies(terminal)
            for attempt, status in enumerate(statuses):
                moment = (at or template["inserted_at"]) + timedelta(minutes=30 * attempt)
                answered = status in ("acknowledged", "failed")
                rows.append(
                    {
                        "serial_number": terminal["serial_number"],
                        "template_id": template["id"],
                        "config_type": template["config_type"],
                        "version": template["version"],
                        "status": status,
                        "push_details": {"checksum": checksum} if answered and checksum else None,
                        "inserted_at": moment,
                        "sent_at": None if status == "pending" else moment,
                        "answered_at": moment + timedelta(minutes=1) if answered else None,
                    }
                )
            if "acknowledged" in statuses and applies(terminal):
                applied.append(terminal["serial_number"])
        self.estate.add_all(tables.Push, rows)
        if applied and template["is_active"]:
            self.estate.execute(
                tables.Terminal,
                f"UPDATE tms_terminals SET {template['config_type'].removesuffix('_config')}_config_version"
                f" = '{template['version']}' WHERE serial_number IN ({', '.join(map(repr, applied))})",
            )

    def usual_pushes(self):
        template = self.template("1", PUSHED_AT - timedelta(days=20), is_active=False)
        self.push(template, lambda terminal: ["failed"] * (self.random.random() < 0.03) + ["acknowledged"])

    def rollout(self, fails_at=lambda terminal: None, *, days_ago=1, usual=0.02, version="5.0", to=lambda _: True):
        """`fails_at(terminal)` is downloading, installing, pending or None. Besides, `usual` of them fail."""
        at = NOW - timedelta(days=days_ago)
        package = self.estate.add(tables.Package, name="Till", version=version, inserted_at=at)
        self.estate.add(tables.Rollout, package_id=package["id"], status="running")
        rows = []
        for number, terminal in enumerate(filter(to, self.terminals)):
            step = fails_at(terminal)
            if not step and self.random.random() < usual:
                step = self.random.choice(["downloading", "installing"])
            rows.append(
                {
                    "package_id": package["id"],
                    "serial_number": terminal["serial_number"],
                    "wave": 1 + (number >= 40),
                    "status": step or "installed",
                    "update_result": {None: "success", "pending": None}.get(step, "failed"),
                    "pushed_time": at,
                }
            )
        self.estate.add_all(tables.DeviceUpgrade, rows)
        return package["id"]

    def failing(self, step, rate, **attributes):
        return lambda terminal: step if attributes.items() <= terminal.items() and self.random.random() < rate else None
