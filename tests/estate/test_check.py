import json
import subprocess
import tomllib
from io import StringIO
from unittest.mock import ANY

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command

from apps.estate import models as tables
from apps.estate.check.grants import beyond_reading
from apps.estate.mapping import load as load_mapping
from tests.support.cards import CARD, MASKED
from tests.support.estates import reading
from tests.support.processes import MANAGE, environment_of


def check(*options):
    output = StringIO()
    try:
        call_command("estate_check", *options, stdout=output)
    except SystemExit as stop:
        return stop.code, output.getvalue()
    return 0, output.getvalue()


def findings():
    return json.loads(check("--json")[1])


def test_an_estate_as_expected_passes(estate):
    status, text = check()
    assert (status, text.count("as expected"), findings()["ok"]) == (0, 3, True)


def test_what_is_missing_is_named_with_hints(any_estate):
    on_table = " ON tms_terminals" if "mysql" in any_estate.urls["tms"] else ""
    for statement in (
        "ALTER TABLE oban_jobs RENAME TO oban_job",
        "ALTER TABLE tms_terminals RENAME COLUMN carrier TO carrier_name",
        f"DROP INDEX tms_terminals_area{on_table}",
        f"DROP INDEX tms_terminals_merchant{on_table}",
        "CREATE INDEX as_good ON tms_terminals (merchant_id, status)",
    ):
        any_estate.execute(tables.Terminal, statement)
    assert [tuple(gap.values()) for gap in findings()["sources"][0]["missing"]] == [
        ("table", "oban_jobs", None, "oban_jobs", ["oban_job"], []),
        ("column", "tms_terminals", "carrier", "carrier", ["carrier_name"], ANY),
        ("index", "tms_terminals", None, "area", [], []),
    ]
    status, text = check()
    assert status == 1
    assert tomllib.loads(text[text.index("[oban_jobs]") :]) == {
        "oban_jobs": {"table": "oban_job"},
        "tms_terminals": {"columns": {"carrier": "carrier_name"}},
    }


def test_a_column_with_no_likely_name_is_told_what_else_its_table_has(estate):
    estate.execute(tables.StatusLog, "ALTER TABLE tms_terminal_status_logs RENAME COLUMN logged_at TO ts")
    assert "what logged_at is called here. It also has ts." in check()[1]


@pytest.mark.parametrize("content", [None, b"not a database, but long enough to be read as one"])
def test_a_source_that_cannot_be_read_stops_no_other(estate, tmp_path, content):
    if content:
        (tmp_path / "mms").write_bytes(content)
    with reading({"mms": f"sqlite:///{tmp_path}/mms"}):
        status, found = check()[0], findings()
    assert (status, [source["reachable"] for source in found["sources"]]) == (3, [True, True, False])
    assert [hop["hop"] for hop in found["identity"] if hop["error"]] == ["MID to MMS merchant"]


def test_each_hop_is_measured(any_estate):
    merchant, stranger = any_estate.add_merchant("M1"), any_estate.add(tables.AcquirerMerchant, mid="M2")
    for serial, typed in {"A1": "M1", "B2": "m1", "C3": CARD, "D4": None}.items():
        any_estate.add(tables.Terminal, serial_number=serial, merchant_id=typed)
    for link in (("A1", "T1", merchant), ("B2", "T2", merchant), ("B2", "T2", stranger), ("0c-3", "T3", merchant)):
        any_estate.register(*link)
    any_estate.add(tables.PosTerminal, serial_number="unlinked")
    hops = findings()["identity"]
    assert [[hop[name] for name in ("matched", "none", "several", "spelt_differently")] for hop in hops] == [
        [1, 1, 1, 1],
        [4, 1, 0, 0],
        [2, 0, 1, 0],
        [1, 1, 0, 0],
        [1, 2, 0, 1],
    ]
    assert hops[0]["match_rate"] == 0.25
    assert hops[4]["examples"] == {"none": ["", MASKED], "spelt_differently": ["m1"]}


def test_write_grants_are_found_behind_wildcards_and_roles(mariadb_estate, mariadb):
    reader = "reader@'127.0.0.1'"
    mariadb.run(
        f"DROP USER IF EXISTS {reader}",
        f"CREATE USER {reader} IDENTIFIED BY 'hunter2'",
        *(f"GRANT SELECT ON {database}.* TO {reader}" for database in ("transactions", "mms")),
        f"GRANT ALL ON portal.* TO {reader}",
    )
    with reading({alias: url.replace("root", "reader:hunter2") for alias, url in mariadb_estate.urls.items()}):
        assert check()[0] == 0
        mariadb.run(
            f"GRANT DELETE ON `m%`.* TO {reader}",
            f"GRANT SELECT (id), UPDATE (status, remark) ON transactions.tms_terminals TO {reader}",
            *(f"CREATE ROLE IF NOT EXISTS {role}" for role in ("outer_role", "inner_role")),
            "GRANT DROP ON *.* TO inner_role",
            "GRANT inner_role TO outer_role",
            f"GRANT outer_role TO {reader}",
        )
        status, output = check("--json")
    assert status == 1
    assert json.loads(output)["sources"][0]["write_grants"] == [
        "DELETE on `m%`.*",
        "DROP on *.*",
        "UPDATE on `transactions`.`tms_terminals`",
    ]


def test_grants_as_mysql_writes_them():
    lines = [
        "GRANT USAGE ON *.* TO `r`@`%`",
        "GRANT SYSTEM_VARIABLES_ADMIN,XA_RECOVER_ADMIN ON *.* TO `r`@`%`",
        r"GRANT INSERT ON `tms\_live`.* TO `r`@`%`",
        r"GRANT INSERT ON `tms\_l`.* TO `r`@`%`",
        "GRANT SELECT ON `tms_l_ve`.* TO `r`@`%` WITH GRANT OPTION",
        "GRANT EXECUTE ON PROCEDURE `tms_live`.`purge` TO `r`@`%`",
        "GRANT `writer`@`%` TO `r`@`%`",
    ]
    assert list(beyond_reading(lines, ["tms_live"])) == [
        "SYSTEM_VARIABLES_ADMIN, XA_RECOVER_ADMIN on *.*",
        r"INSERT on `tms\_live`.*",
        "GRANT OPTION on `tms_l_ve`.*",
        "EXECUTE on `tms_live`.`purge`",
    ]


NAMES = """
[tms_terminals]
table = "devices"
columns = { serial_number = "sn", id = "device_id" }

[tms_terminal_status_logs]
columns.serial_number = "device_sn"

[acquirer_terminal]
columns.acquirer_merchant_id = "merchant"

[pos_terminal_acquirer_terminal]
table = "links"
columns.pos_terminal_id = "device"
"""
READ_RENAMED = """
from django.core.management import call_command
from apps.estate.models import StatusLog
from apps.estate.visibility import View, limited_to
with limited_to(View(["M1"])):
    print(*StatusLog.objects.values_list("serial_number", "terminal__area").get())
call_command("estate_check", "--json")
"""


def test_the_names_file_renames_keys_joins_and_scope(any_estate, tmp_path):
    for n in "12":
        any_estate.add(tables.Terminal, serial_number=f"S{n}", area=f"Area{n}")
        any_estate.add(tables.StatusLog, serial_number=f"S{n}")
        any_estate.register(f"S{n}", f"T{n}", any_estate.add_merchant(f"M{n}"))
    for change in (
        "tms_terminals RENAME TO devices",
        "devices RENAME COLUMN serial_number TO sn",
        "devices RENAME COLUMN id TO device_id",
        "tms_terminal_status_logs RENAME COLUMN serial_number TO device_sn",
        "acquirer_terminal RENAME COLUMN acquirer_merchant_id TO merchant",
        "pos_terminal_acquirer_terminal RENAME TO links",
        "links RENAME COLUMN pos_terminal_id TO device",
    ):
        any_estate.execute(tables.Terminal, f"ALTER TABLE {change}")
    (tmp_path / "names.toml").write_text(NAMES)
    env = environment_of(any_estate, ESTATE_NAMES_FILE=str(tmp_path / "names.toml"))
    run = subprocess.run([*MANAGE, "shell", "-v0", "-c", READ_RENAMED], env=env, capture_output=True, text=True)
    assert run.stderr == ""
    row, checked = run.stdout.splitlines()
    assert row == "S1 Area1"
    assert [source["missing"] for source in json.loads(checked)["sources"]] == [[], [], []]
    assert [hop["matched"] for hop in json.loads(checked)["identity"]] == [2, 2, 2, 2, 0]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (None, "cannot be used.*No such file"),
        ("[tms_terminals", "cannot be used.*Expected"),
        ("[terminals]", "reads no table called 'terminals'"),
        ("[tms_terminals]\ncolumns.sn = 'x'", "reads no column 'sn' of tms_terminals"),
        ("[tms_terminals]\nname = 'x'", "tms_terminals.name: Extra inputs"),
        ("[tms_terminals]\ntable = 'a`b'", "tms_terminals.table: String should match"),
    ],
)
def test_a_faulty_names_file_is_explained(tmp_path, content, complaint):
    if content:
        (tmp_path / "names.toml").write_text(content)
    with pytest.raises(ImproperlyConfigured, match=complaint):
        load_mapping(tmp_path / "names.toml")
