import json
from datetime import time, timedelta
from io import StringIO

import pytest
from django.core.management import call_command

from apps.agents.incidents import lifecycle
from apps.core import clock, jobs
from apps.core.models import Routine
from apps.domains.overview.schedules import send_brief
from apps.domains.overview.shifts import handovers
from apps.domains.overview.tools import brief_for
from apps.estate import models as tables
from apps.investigations import service
from apps.sensors.sweeps.contract import all_sweeps
from tests.support.incidents import IncidentFactory


def printed(*arguments):
    call_command("brief", *arguments, stdout=(out := StringIO()))
    return out.getvalue()


@pytest.mark.parametrize(("now", "last", "this"), [(8, -4, 8), (7, -16, -4), (21, 8, 20)])
def test_it_reaches_back_to_the_start_of_the_last_shift(now, last, this):
    midnight = clock.at(clock.today())
    with clock.stopped_at(midnight + timedelta(hours=now)):
        assert handovers() == (midnight + timedelta(hours=last), midnight + timedelta(hours=this))


def test_it_says_all_is_well_only_while_it_can_see(estate):
    assert brief_for(None).headline == "Nothing is known to need anyone, but not everything is being watched."
    Routine.objects.bulk_create(Routine(name=sweep.task_name, succeeded_at=clock.now()) for sweep in all_sweeps())
    assert brief_for(None).headline == "Nothing needs anyone now."
    estate.drop(tables.Checkpoint)
    assert "not everything is being watched" in brief_for(None).headline


def test_it_gives_what_needs_someone_and_what_ended_within_the_readers_scope(feed, outage, make_user):
    lifecycle.resolve(IncidentFactory(severity="high", title="A shop is offline", mid="M1"), "It is back.", make_user())
    IncidentFactory(opened_at=clock.now() - timedelta(days=2))
    text = printed()
    assert text.startswith(f"1 incident needs someone: {outage.ref}, high: Terminals in area Hillside are offline.")
    for part in ("(120 terminals, 24 merchants)", "2 incidents opened (2 high), and 1 ended.", "It is back."):
        assert part in text
    make_user("owner", merchants=["M1"])
    theirs = json.loads(printed("--user", "owner", "--json"))
    assert (theirs["needs"], theirs["agents"], "It is back" in str(theirs)) == ([], [], False)
    assert theirs["happened"][0]["text"] == "1 incident opened (1 high), and 1 ended."


def test_it_answers_a_question(outage):
    report = service.run_now(service.open_investigation("Anything I should worry about?"))
    assert (report.status, report.headline) == ("complete", brief_for(None).headline)


def test_it_is_sent_once_as_each_shift_begins(feed, chat_room, settings):
    settings.NOTICE_URLS = [chat_room.url]
    for hour, minute in ((7, 59), (8, 0), (8, 1), (12, 0), (20, 5)):
        with clock.stopped_at(clock.at(clock.today(), time(hour, minute))):
            send_brief()
            jobs.drain()
    assert [posted["title"][-5:] for posted in chat_room.received] == ["08:00", "20:00"]
    assert "The estate now" in chat_room.received[0]["message"]
