"""A small fleet with ordinary days behind it, on which a test plants an outage."""

import random
from datetime import timedelta

import pytest

from apps.estate import models as tables
from tests.support.estates import NOW
from tests.support.sweeping import change

AREAS = ("Old Port", "Hillside", "Mill Lane")
CARRIERS = ("Aurora", "Borealis")
NOON = NOW - timedelta(days=2, hours=2, minutes=30)  # in business time
MINUTE = timedelta(minutes=1)


class Fleet:
    """360 terminals: three areas of 24 shops with five terminals each, on two carriers."""

    def __init__(self, estate):
        self.estate, self.random, self.terminals = estate, random.Random(7), []
        shops = [{"mid": f"77000{number:010}", "name": f"Shop {number}"} for number in range(72)]
        estate.add_all(tables.AcquirerMerchant, shops)
        for number in range(360):
            self.terminals.append(
                {
                    "serial_number": f"SN{number:05}",
                    "area": AREAS[number // 120],
                    "merchant_id": shops[number // 5]["mid"],
                    "carrier": self.random.choice(CARRIERS),
                    "connectivity": self.random.choice(["cellular", "wifi"]),
                    "model": self.random.choice(["K1", "K2", "K3"]),
                    "status": "online",
                    "heart": NOW,
                }
            )
        self.terminals = estate.add_all(tables.Terminal, self.terminals)
        strays = [
            (self.random.choice(self.terminals), NOW - self.random.uniform(0.1, 25) * timedelta(days=1))
            for _ in range(500)
        ]
        self._log([(terminal, at) for terminal, at in strays if abs(at - NOON) > timedelta(hours=14)], 30)

    def where(self, share=1.0, **attributes):
        fitting = [terminal for terminal in self.terminals if attributes.items() <= terminal.items()]
        return self.random.sample(fitting, round(share * len(fitting)))

    def drop(self, terminals, at=NOON, over=10, back_after=90):
        self._log([(terminal, at + self.random.uniform(0, over) * MINUTE) for terminal in terminals], back_after)

    def push(self, terminals, at=NOON - 15 * MINUTE, **template):
        template = self.estate.add(tables.Template, **{"name": "Host", "version": "2", "inserted_at": at} | template)
        row = {"template_id": template["id"], "status": "acknowledged", "inserted_at": at, "answered_at": at + MINUTE}
        self.estate.add_all(tables.Push, [row | {"serial_number": t["serial_number"]} for t in terminals])
        return template["id"]

    def install(self, terminals, at=NOON - 15 * MINUTE):
        package = self.estate.add(tables.Package, name="Till", version="9.1")
        row = {"package_id": package["id"], "update_result": "success", "pushed_time": at, "finish_time": at + MINUTE}
        self.estate.add_all(tables.DeviceUpgrade, [row | {"serial_number": t["serial_number"]} for t in terminals])
        return package["id"]

    def report(self, terminal, key, values, until=NOON):
        """A reading every 20 minutes."""
        rows = [
            {"item_key": key, "item_value": str(value), "reported_at": until - 20 * MINUTE * (len(values) - index)}
            for index, value in enumerate(values)
        ]
        self.estate.add_all(tables.StatusItem, [row | {"serial_number": terminal["serial_number"]} for row in rows])

    def _log(self, drops, back_after):
        rows = []
        for terminal, at in drops:
            row = {
                "serial_number": terminal["serial_number"],
                "status": "offline",
                "logged_at": at.replace(microsecond=0),
            }
            back = row | {"status": "online", "logged_at": row["logged_at"] + (back_after or 0) * MINUTE}
            rows += [row, back] if back_after else [row]
            if not back_after:
                change(self.estate, tables.Terminal, terminal, status="offline", heart=row["logged_at"])
        self.estate.add_all(tables.StatusLog, rows)


@pytest.fixture
def fleet(estate):
    return Fleet(estate)
