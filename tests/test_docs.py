import re
from pathlib import Path

import pytest

from apps.domains.fleet.causes.orientation import offline
from apps.estate.models import RemoteLog
from apps.tools import contract
from tests.support.fleets import MINUTE, NOON
from tests.support.inquiries import investigate

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_module_that_a_page_names_exists(page):
    for path in re.findall(r"`(apps/[\w/.]+|\w+/[\w/]+\.py)`", page.read_text()):
        assert (ROOT / path).exists() or (ROOT / "apps" / path).exists(), path


def test_every_page_that_the_code_names_exists():
    sources = [*ROOT.glob("apps/**/*.py"), *ROOT.glob("config/*.py"), *ROOT.glob("deploy/*.*")]
    named = {page for source in sources for page in re.findall(r"\bdocs/[\w/-]+\.md", source.read_text())}
    assert named
    assert not [page for page in named if not (ROOT / page).exists()]


def test_the_examples_of_a_tool_and_a_cause_work(fleet, monkeypatch):
    investigate(kind="offline")  # so that the built-in causes are registered before they are put back
    monkeypatch.setattr(offline, "causes", offline.causes)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.DOTALL)
    exec("\n".join(examples), defined := {"__name__": __name__})
    monkeypatch.setitem(contract.all_tools(), "get_restarts", defined["get_restarts"])
    fleet.drop(fleet.terminals[:1], over=0)
    fleet.estate.add_all(RemoteLog, [{"serial_number": "SN00000", "message": "Watchdog", "logged_at": NOON}] * 3)

    report = investigate(kind="offline", serial_number="SN00000", start=NOON - MINUTE, end=NOON + MINUTE)

    assert (report.cause, report.finding[1].text) == ("offline.restart_loop", "It restarted 3 times.")
