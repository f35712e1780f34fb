import io
import json
import sqlite3
import subprocess
from contextlib import closing

import pytest
from django.core.management import CommandError, call_command

from apps.policy.models import Switch
from apps.simulator.evaluation.residency import carry_local_only
from apps.simulator.isolation import MANAGE, isolated_environment
from tests.support.providers import Fail, providers  # noqa: F401
from tests.support.providers_scripts import invents_figures


def test_evaluate_touches_nothing_that_is_configured(tmp_path):
    real = {name: tmp_path / f"{name}.sqlite3" for name in ("DATABASE_URL", "TMS_DATABASE_URL", "MMS_DATABASE_URL")}
    for path in real.values():
        path.write_text("not to be opened")
    (tmp_path / "names.toml").write_text('[core_transactions]\ntable = "ledger"\n')
    (tmp_path / ".env").write_text(
        f"ESTATE_NAMES_FILE=names.toml\nJPOS_DATABASE_URL=sqlite:///{real['TMS_DATABASE_URL']}\n"
    )
    environment = isolated_environment(tmp_path / "home") | {name: f"sqlite:///{path}" for name, path in real.items()}
    del environment["TILLWATCH_ENV_FILE"]

    command = [*MANAGE, "evaluate", "--json", "--seed=1", "--cases=4", "--only=txn", "--keep=kept"]
    results = json.loads(
        subprocess.run(command, env=environment, cwd=tmp_path, stdout=subprocess.PIPE, check=True).stdout
    )

    assert (results["simulated"], results["cases"], list(results["by_family"])) == (True, 4, ["txn"])
    assert results["by_family"]["txn"]["right"] > 0
    assert all(measure.keys() == {"name", "value", "aim", "met"} for measure in results["measures"])
    assert [path.read_text() for path in real.values()] == ["not to be opened"] * 3
    assert [path.name for path in (tmp_path / "home").iterdir()] == ["secret_key"]
    assert len((tmp_path / "kept/estate-1.1/reports.jsonl").read_text().splitlines()) == 4


def test_only_the_provider_asked_for_gets_its_key(tmp_path, monkeypatch):
    configured = {
        "ANTHROPIC_API_KEY",
        "OPENAI_API_KEY",
        "OPENAI_BASE_URL",
        "OLLAMA_HOST",
        "REDIS_URL",
        "TMS_ACTIONS_URL",
    }
    for name in configured:
        monkeypatch.setenv(name, "configured")
    assert configured & isolated_environment(tmp_path).keys() == set()
    assert configured & isolated_environment(tmp_path, provider="openai").keys() == {
        "OPENAI_API_KEY",
        "OPENAI_BASE_URL",
    }


def test_a_model_is_really_asked_and_its_failures_are_not_passed_off_as_its_answers(db, providers):  # noqa: F811
    providers.plays(invents_figures, invents_figures, Fail(400))
    output = io.StringIO()
    arguments = ("--provider=openai", "--model=scripted", "--seed=1", "--cases=2", "--only=txn/paid,txn/declined")
    call_command("evaluate", "--json", *arguments, stdout=output)
    results = json.loads(output.getvalue())
    assert {seen.body["model"] for seen in providers.requests} == {"scripted"}
    assert results["tokens"] > 0
    assert {"name": "model_failures", "value": 1, "aim": 0, "met": False} in results["measures"]


@pytest.fixture
def local_only(db):
    Switch.objects.update_or_create(name=Switch.Name.LOCAL_ONLY, defaults={"is_on": True})


def test_local_only_refuses_an_outside_provider_before_anything_is_built(local_only, tmp_path):
    with pytest.raises(CommandError, match="Local only"):
        call_command("evaluate", "--provider=anthropic", "--keep", tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_local_only_reaches_the_child_that_calls_ollama(local_only, tmp_path):
    carry_local_only("ollama", isolated_environment(tmp_path))
    with closing(sqlite3.connect(tmp_path / "portal.sqlite3")) as portal:
        assert portal.execute("SELECT name, is_on FROM policy_switch").fetchall() == [("local_only", 1)]


@pytest.mark.parametrize(
    ("argument", "message"),
    [("--only=ofline", "no kind 'ofline'"), ("--cases=0", "not from 1 to"), ("--model=x", "needs --provider")],
)
def test_a_bad_argument_is_named(argument, message):
    with pytest.raises(CommandError, match=message):
        call_command("evaluate", argument)
