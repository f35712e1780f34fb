from apps.estate.models import RiskRule
from apps.investigations.scope import directory
from apps.investigations.scope.directory import Directory
from tests.support.servers import wait_until


def rules():
    return [name.spelling for name in Directory().names("rule")]


def test_a_new_name_shows_at_once_and_a_changed_one_after_a_reading_in_the_background(estate, monkeypatch):
    estate.add(RiskRule, name="Velocity")
    assert rules() == ["Velocity"]
    estate.add(RiskRule, name="Keyed")
    assert sorted(rules()) == ["Keyed", "Velocity"]
    estate.execute(RiskRule, "UPDATE risk_rules SET name = 'Pace' WHERE name = 'Velocity'")
    assert "Pace" not in rules()
    monkeypatch.setattr(directory, "FRESH_SECONDS", 0)
    rules()
    monkeypatch.setattr(directory, "FRESH_SECONDS", 300)
    wait_until(lambda: "Pace" in rules(), "the new name")
