from datetime import date, timedelta

import pytest

from apps.core import clock, jobs
from apps.investigations.models import Investigation
from tests.support.estates import NOW
from tests.support.reports import full_report, stored

HOME = "/agents/investigations"
pytestmark = pytest.mark.usefixtures("shops")


def ask(client, question, minutes_later=0, **more):
    with clock.stopped_at(NOW + timedelta(minutes=minutes_later, microseconds=1)):
        response = client.post(HOME, {"question": question} | more)
    jobs.drain()
    return response


@pytest.mark.parametrize("when", ["", "today", "yesterday"])
def test_a_report_on_the_same_scope_is_offered_for_an_hour(operator, when):
    first = ask(operator, f"Why is SN-000001 offline {when}?").url
    offer = ask(operator, f"why did terminal sn-000001 go offline {when}", 59).text
    assert (f'href="{first}"' in offer, "59 minutes ago" in offer, Investigation.objects.count()) == (True, True, 1)
    assert ask(operator, f"Why is SN-000002 offline {when}?", 59).status_code == 302
    assert ask(operator, f"Why is SN-000001 offline {when}?", 61).status_code == 302
    assert ask(operator, f"Why is SN-000001 offline {when}?", 62, afresh="1").status_code == 302


def test_no_offer_crosses_a_merchant_scope_or_repeats_a_wrong_report(operator, baker):
    question = "Why is SN-000001 offline?"
    bakers, operators = ask(baker, question).url, ask(operator, question).url
    assert f'href="{bakers}"' in ask(baker, question).text
    operator.post(f"{operators}/rating", {"verdict": "wrong"})
    assert ask(operator, question).status_code == 302


def test_pickers_alone_make_a_question_and_its_scope(operator):
    ask(operator, "", kind="offline", subject="Old Port", start="2031-03-18T11:00", end="2031-03-18T13:00")
    ask(operator, "", kind="txn", subject="000300000001")
    outage, payment = (one.report() for one in Investigation.objects.order_by("pk"))
    assert outage.question == "Why did Old Port go offline from 11:00 to 13:00 on 18 Mar 2031?"
    assert (outage.scope.segment, outage.scope.end) == (
        {"area": "Old Port"},
        clock.at(date(2031, 3, 18)) + timedelta(hours=13),
    )
    assert payment.cause == "txn.paid"


def test_a_picked_kind_overrules_the_words(operator):
    ask(operator, "Why is it offline?", kind="lookup.kyc", subject="Quay Books")
    scope = Investigation.objects.get().report().scope
    assert (scope.kind, scope.mid) == ("lookup.kyc", "M000002")


@pytest.mark.parametrize(
    ("picks", "message"),
    [
        ({"kind": "gossip"}, "no such kind"),
        ({"start": "soon"}, "dates with a time"),
        ({"end": "2031-03-18T11:00"}, "needs a start"),
        ({"kind": "txn"}, "Which payment"),
    ],
)
def test_bad_picks_are_explained(operator, picks, message):
    response = ask(operator, "", **picks)
    assert (response.status_code, message in response.text, Investigation.objects.count()) == (422, True, 0)


def test_history_is_filtered(operator):
    ask(operator, "Why is SN-000001 offline?")
    stored(full_report(question="By another", headline="A flat battery", scope={"kind": "push"}))
    stored(full_report(question="Broken", status="failed"))

    def shown(**filters):
        page = operator.post(f"{HOME}/history/filter", filters, follow=True)
        return [report.question[:6] for _, report in page.context["rows"]]

    assert shown(q="FLAT") == shown(kind="push") == ["By ano"]
    assert (shown(own="1"), shown(status="failed"), len(shown(status="odd"))) == (["Why is"], ["Broken"], 3)


def test_a_question_back_shows_its_limitations(operator):
    asked = stored(full_report(status="needs_input", clarification="Which?", limitations=["The MMS is down."]))
    assert operator.get(f"{HOME}/{asked.ref}").text.count("The MMS is down.") == 1
