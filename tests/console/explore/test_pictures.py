from datetime import timedelta

import pytest

from apps.agents.models import Action
from apps.console.charts import Bar, Bars, Curve, Deadlines, Marker, Milestone, Series
from apps.console.links import linked, links_in
from apps.console.pictures import pictures_of
from apps.console.templatetags.charts import chart
from apps.domains.fleet.tools import get_outage_curve
from apps.estate import models as tables
from apps.investigations import service
from apps.simulator.generator import generate
from apps.simulator.isolation import estate_urls
from apps.simulator.world.world import Blueprint
from apps.tools.action_contract import all_action_tools
from tests.support.estates import NOW, reading
from tests.support.fleets import MINUTE, NOON
from tests.support.inquiries import call, investigate
from tests.support.reports import full_report, stored

HOME = "/agents/investigations"
PICTURED = {
    "txn.paid": "From the switch to the bank",
    "offline.platform": "Terminals offline",
    "offline.battery": "Battery",
    "offline.bad_config": "What template",
    "push.incompatible": "Refused pushes, by segment",
    "rollout.device_segment": "Failed upgrades, by segment",
    "sla.dump_late": "against a usual one",
    "payments": "Failed payments, by segment",
}


def test_every_cause_has_its_pictures_and_suggests_only_real_actions(operator, settings, tmp_path):
    transactions, mms = estate_urls(tmp_path)
    paper = generate(Blueprint("3", 1200, 45, settings.TIME_ZONE), transactions, mms)
    titles, suggested = dict.fromkeys(PICTURED, ""), []
    with reading({"tms": transactions, "jpos": transactions, "mms": mms}):
        for case in {tuple(case.causes): case for case in paper.cases}.values():
            report = service.run_now(service.open_investigation(case.question, as_of=paper.as_of))
            page = operator.get(f"{HOME}/{report.ref}")
            suggested += [action for action in report.suggested_actions if action.tool]
            for cause in (cause for cause in PICTURED if (report.cause or "").startswith(cause)):
                titles[cause] += " ".join(picture.drawing.title for picture in page.context["pictures"])

    assert {cause: titles[cause] for cause, title in PICTURED.items() if title not in titles[cause]} == {}
    assert len({action.tool for action in suggested}) >= 6
    for action in suggested:
        tool = all_action_tools()[action.tool]
        tool.arguments.model_validate(action.params)
        assert action.risk_tier == tool.tier or (action.tool, action.risk_tier) == ("retry_job", "T3")


def test_the_curve_counts_every_drop_and_marks_the_push(fleet):
    exposed = fleet.where(0.4, area="Old Port")
    fleet.push(exposed)
    fleet.drop(exposed[:44])
    points = call(get_outage_curve, start=NOON - 60 * MINUTE, end=NOON + 180 * MINUTE).points
    assert [points[index].offline for index in (0, 14, 25, -1)] == [0, 0, 44, 0]

    report = investigate(kind="offline", segment={"area": "Old Port"}, start=NOON - 30 * MINUTE, end=NOON + 60 * MINUTE)
    [marker] = pictures_of(report)[0].drawing.markers
    assert marker == Marker(NOON - 15 * MINUTE, "template 1 (Host 2) sent to 48 terminals", "warn")


@pytest.mark.parametrize(("states", "rollout_id"), [(["rolled_back", "running"], 2), (["running", "running"], None)])
def test_a_pause_names_a_rollout_only_beyond_doubt(fleet, states, rollout_id):
    exposed = fleet.where(0.4, area="Old Port")
    package_id = fleet.install(exposed)
    fleet.drop(exposed[:44])
    fleet.estate.add_all(tables.Rollout, [{"package_id": package_id, "status": state} for state in states])
    report = investigate(kind="offline", start=NOON - 30 * MINUTE, end=NOON + 60 * MINUTE)
    assert [action.params.get("rollout_id") for action in report.suggested_actions] == [rollout_id] * 2


def test_a_suggestion_is_filed_by_a_post_and_waits_for_approval(operator, shops):
    def suggestion(serial):
        tool = {"tool": "start_remote_log_session", "params": {"serial_number": serial}}
        return {"description": f"Watch {serial}.", "risk_tier": "T1"} | tool

    url = f"{HOME}/{stored(full_report(suggested_actions=[suggestion('SN-000001'), suggestion('gone')])).ref}"
    assert operator.get(f"{url}/actions/0").status_code == 405
    refused = operator.post(f"{url}/actions/1")
    assert (refused.status_code, "Nothing was filed." in refused.text) == (409, True)
    page = operator.post(f"{url}/actions/0", follow=True).text
    assert Action.objects.get().state == "awaiting_approval"
    assert (page.count("Filed as"), page.count("File for approval")) == (1, 1)


def test_only_identifiers_in_the_evidence_become_links(operator):
    report = full_report()
    report.evidence[0].result = {"rows": [{"serial_number": "SN-000001", "mid": "401288******1881", "package_id": 7}]}
    text = linked("SN-000001, SN-0000012 and <i>package 7</i>, package 70", links_in(report))
    assert text == (
        '<a href="/estate/terminals/SN-000001">SN-000001</a>, SN-0000012 and '
        '&lt;i&gt;<a href="/estate/rollouts/7">package 7</a>&lt;/i&gt;, package 70'
    )
    evidence = operator.get(f"{HOME}/{stored(report).ref}/evidence/E1").text
    assert ("/estate/terminals/SN-000001" in evidence, "/estate/merchants" in evidence) == (True, False)


def test_charts_are_exact_and_keep_text_as_text():
    hour, text = timedelta(hours=1), '"><script>'
    share = Bar.share(text, 1, 10)
    assert share.interval == pytest.approx((0.0179, 0.4042), abs=1e-4)
    curve = Curve(text, [Series(text, [(NOW, 0), (NOW + hour, 20), (NOW + 4 * hour, 10)])], [Marker(NOW, text)])
    assert curve.layout()["lines"][0]["path"] == "M0.0 100.0L25.0 0.0L100.0 50.0"
    steps = [Milestone(text, NOW + hour, NOW), Milestone("b", None, NOW), Milestone("c", NOW, NOW)]
    deadlines = Deadlines(text, steps, NOW + 3 * hour)
    assert [row["standing"] for row in deadlines.layout()["rows"]] == ["60 minutes late", "3 hours overdue", "on time"]
    drawn = "".join(map(chart, [Bars(text, [share]), curve, deadlines]))
    assert ("<script" in drawn, "style=" in drawn) == (False, False)
    assert all("Nothing to draw" in chart(empty) for empty in (Bars("", []), Curve("", []), Deadlines("", [], NOW)))
