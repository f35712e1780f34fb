from importlib import import_module
from pkgutil import walk_packages

import pytest

import apps.domains
from apps.agents.outcomes.verifying import Verifier
from apps.agents.turns.plans import Planner
from apps.core import manifests
from apps.core.jobs import JobKind
from apps.core.periodic import Task
from apps.investigations.topics import Topic
from apps.policy.learned import Parameter, declare
from apps.sensors.sweeps.contract import Sweep
from apps.tools.action_contract import ActionTool
from apps.tools.contract import ReadTool

SECTIONS = {
    ReadTool: "read_tools",
    Topic: "causes",
    Sweep: "sweeps",
    ActionTool: "actions",
    Planner: "agent",
    Verifier: "verifiers",
    Parameter: "learning",
    JobKind: "jobs",
    Task: "schedules",
}


@pytest.mark.parametrize("kind", SECTIONS)
def test_nothing_that_a_domain_declares_is_missing_from_its_manifest(kind):
    def names(declarations):
        return {getattr(each, "name", id(each)) for each in declarations}

    modules = [import_module(each.name) for each in walk_packages(apps.domains.__path__, "apps.domains.")]
    written = names(value for module in modules for value in vars(module).values() if isinstance(value, kind))
    assert written
    assert written <= names(manifests.declared(SECTIONS[kind], kind))


def test_two_declarations_may_not_share_a_name():
    twins = [declare("patience", default=default, least=0, most=9, meaning="Minutes.") for default in (1, 2)]
    with pytest.raises(ValueError, match="patience is declared twice"):
        manifests.by_name(twins)
