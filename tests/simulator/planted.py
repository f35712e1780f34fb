"""A simulated estate with its incidents, and plain SQL to look at it."""

import sqlite3
from datetime import UTC, datetime

from apps.simulator.generator import write_script
from apps.simulator.isolation import estate_urls
from apps.simulator.storage import EstateWriter
from apps.simulator.traffic.history import record_history

# Each terminal's attributes as the TMS has them.
FLEET = """CREATE TEMP TABLE fleet AS SELECT *,
    rtrim(rtrim(firmware_version, '0123456789'), '.') AS firmware_band FROM tms_terminals"""


def stamp(moment):
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M:%S}"


class Planted:
    def __init__(self, folder, blueprint):
        self.script, incidents = write_script(blueprint)
        with EstateWriter(*estate_urls(folder)) as writer:
            record_history(self.script, writer)
        self.incidents = [incident for incident in incidents if incident.is_fair()]
        self.calendar = self.script.world.calendar
        self.database = sqlite3.connect(folder / "transactions.sqlite3")
        self.database.execute(FLEET)

    def of(self, *causes):
        found = [incident for incident in self.incidents if incident.causes and incident.causes[0] in causes]
        assert found, f"nothing planted for {causes}"
        return found

    def kinds(self, *prefixes):
        found = [incident for incident in self.incidents if incident.kind.startswith(prefixes)]
        assert found, f"nothing planted for {prefixes}"
        return found

    def rows(self, statement, *parameters):
        return self.database.execute(statement, parameters).fetchall()

    def one(self, statement, *parameters):
        return next(iter(self.rows(statement, *parameters)), [None])[0]

    def values(self, statement, *parameters):
        return {row[0] for row in self.rows(statement, *parameters)}

    def serials(self, **segment):
        where = " AND ".join(f"{key} = ?" for key in segment) or "1"
        return self.values(f"SELECT serial_number FROM fleet WHERE {where}", *segment.values())

    def day(self, day):
        return stamp(self.calendar.at(day)), stamp(self.calendar.at(day + 1))
