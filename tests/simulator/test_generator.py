import sqlite3
from contextlib import closing

import pytest
from django.core.management import CommandError, call_command

from apps.estate import models as tables
from apps.simulator.generator import generate, generate_apart, write_script
from apps.simulator.isolation import estate_urls
from apps.simulator.questions.cases import ask_about
from apps.simulator.storage import EstateWriter
from apps.simulator.world.world import Blueprint

SMALL = Blueprint("5", terminals=200, days=21)
CAUSES = {
    "txn": "paid not_due not_found declined reversed qr_stuck not_in_dump not_synced amount_mismatch risk_hold "
    "recon_exception not_in_mis mis_not_approved payout_missing payout_failed payout_unconfirmed",
    "offline": "bad_config bad_release network platform site battery weak_signal",
    "push": "corrupt_artifact bad_template incompatible device_offline storage_full not_applied queue_stuck",
    "rollout": "package device_segment delivery",
    "sla": "dump_late dump_malformed job_failed exception_spike approval_late",
    "risk": "rule_mistuned merchant_pattern",
    "payments": "host_failure issuer segment qr_wallet qr_rule",
}


def dump(folder):
    with closing(sqlite3.connect(folder / "transactions.sqlite3")) as database:
        return list(database.iterdump())


def test_a_seed_gives_the_same_estate_in_any_process(db, tmp_path):
    here = generate(SMALL, *estate_urls(tmp_path))
    apart = generate_apart(tmp_path / "apart", "5", "--terminals=200", "--days=21")
    assert here == apart
    assert dump(tmp_path) == dump(tmp_path / "apart")


def test_seeds_differ_and_between_them_plant_every_cause():
    scripts = [write_script(Blueprint(seed)) for seed in ("1", "2")]
    first, second = (script.world for script, _ in scripts)
    assert first.areas != second.areas
    assert first.calendar != second.calendar
    assert first.habits != second.habits
    planted = {cause for _, incidents in scripts for incident in incidents for cause in incident.causes}
    wanted = {f"{family}.{name}" for family, names in CAUSES.items() for name in names.split()}
    assert planted == wanted | {"nothing_unusual", "undetermined"}


def test_every_wording_can_be_filled():
    script, incidents = write_script(Blueprint("2"))
    cases = list(ask_about(script.world, incidents * 20))
    assert len(cases) == 40 * len(incidents)
    assert [case.question for case in cases if "None" in case.question or "\n" in case.question] == []


def test_mariadb_gets_the_same_estate(db, mariadb, tmp_path):
    def totals(urls):
        generate(SMALL, *urls)
        with EstateWriter(*urls) as writer, writer.connection_of(tables.MisItem).cursor() as cursor:
            cursor.execute("SELECT count(*), round(sum(net_amount) * 100), max(rrn) FROM settlement_mis_items")
            return tuple(cursor.fetchone())

    on_mariadb = totals((mariadb.fresh_database("transactions"), mariadb.fresh_database("mms")))
    assert on_mariadb == totals(estate_urls(tmp_path))
    assert on_mariadb[0] > 1000


def test_simulate_overwrites_nothing(tmp_path):
    (tmp_path / "mms.sqlite3").write_text("mine")
    with pytest.raises(CommandError, match="already holds an estate"):
        call_command("simulate", tmp_path)
    assert (tmp_path / "mms.sqlite3").read_text() == "mine"
