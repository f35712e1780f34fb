import json
import os
import subprocess
import sys

import pytest
from django.conf import settings

from tests.support.estates import sqlite_urls
from tests.upgrade.upgrading import STORED


@pytest.fixture(scope="module", params=["sqlite", "mariadb"])
def upgraded(request, tmp_path_factory):
    home = tmp_path_factory.mktemp("format-1")
    portal = request.getfixturevalue("mariadb").fresh_database("format_1") if request.param == "mariadb" else ""
    transactions, mms = sqlite_urls(home)
    urls = {"DATABASE_URL": portal, "TMS_DATABASE_URL": transactions, "MMS_DATABASE_URL": mms}
    own = {"TILLWATCH_HOME": str(home), "AUDIT_KEY": STORED["audit_key"], "DJANGO_SETTINGS_MODULE": "config.settings"}
    run = subprocess.run(
        [sys.executable, "-m", "tests.upgrade.upgrading"],
        env=os.environ | urls | own,
        cwd=settings.BASE_DIR,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def test_no_row_is_lost(upgraded):
    assert not {table for table, stored in STORED["portal"].items() if upgraded["rows"][table] < len(stored["rows"])}


def test_the_audit_chain_is_whole(upgraded):
    assert "The chain is intact: 23 entries." in upgraded["audit"]


def test_reports_replay_as_they_were(upgraded):
    assert len(upgraded["replays"]) == 21
    assert [entry for entry in upgraded["replays"] if entry["outcome"] != "same"] == []


def test_every_record_opens_as_a_page_and_as_json(upgraded):
    assert len(upgraded["pages"]) > 70
    assert {url: status for url, status in upgraded["pages"].items() if status != 200} == {}


def test_a_queued_question_is_answered(upgraded):
    assert upgraded["queued"] == "complete"


def test_a_card_number_that_was_stored_is_left_only_where_it_is_sealed(upgraded):
    assert upgraded["holding_card"] == ["agent_audit_entries", "agent_decisions"]
    assert "card 453957******1486 failed" in upgraded["text"]
