import re
from datetime import timedelta

from apps.agents.actions.proposing import propose
from apps.agents.models import Action
from tests.support.actions import make_decision, set_mode
from tests.support.estates import NOW
from tests.support.tms import Tms
from tests.support.users import logged_in


def cards(page):
    return re.findall(r'data-number="([\d,]+)"', page.text)


def test_the_urgent_come_first_and_the_alike_share_a_card(estate, gateway, make_user):
    tms, sam = Tms(estate, gateway, 40), logged_in(make_user("sam", "supervisor"))
    set_mode("A2", "suggest")
    incident = tms.incident(tms.serials)
    singles = [tms.push([serial], incident) for serial in tms.serials[:3]]
    many = tms.push(tms.serials[10:], incident)
    stop = propose(make_user(), "quarantine_template", {"template_id": tms.template_id})
    group = ",".join(str(each.pk) for each in singles)
    assert cards(sam.get("/agents/approvals")) == [str(stop.pk), str(many.pk), group]
    assert cards(sam.get("/agents/approvals", {"tier": "T1"})) == [group]
    home = sam.get("/agents/")
    assert home.context["approvals"] == [[stop], [many], singles]
    assert "The same for 2 other terminals." in home.text

    late = tms.push([tms.serials[3]], incident)
    assert cards(sam.get("/agents/approvals", {"tier": "T1", "shown": group})) == [group, str(late.pk)]
    ticked = [f"{singles[0].pk}:{singles[0].binding}", f"{singles[1].pk}:another"]
    sam.post("/agents/approvals/alike", {"word": "approve", "action": ticked})
    assert list(Action.objects.filter(state="approved")) == singles[:1]


def test_a_card_shows_what_has_changed_since_it_was_proposed(estate, gateway, make_user):
    tms, sam = Tms(estate, gateway, 40), logged_in(make_user("sam", "supervisor"))
    incident = tms.incident(tms.serials)
    push = tms.push(tms.serials, incident)
    page = sam.get("/agents/approvals").text
    assert ("Since it was proposed" in page, "It goes to 5 terminals first" in page) == (False, True)
    tms.log(tms.serials[:4], "offline")
    tms.now = NOW + timedelta(minutes=1)
    with tms.present():
        newer = make_decision(incident, hypothesis="push.queue_stuck", reasoning="The queue is stuck.")
    assert "It would now leave out 4 terminals" in sam.get("/agents/approvals").text
    assert newer.ref in sam.get(f"/api/v1/actions/{push.ref}").json()["changes"][1]
