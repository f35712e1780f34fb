from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied, ValidationError

from apps.agents.incidents.lines import lines_of
from apps.agents.models import Notice, WatchedQuery
from apps.core import clock
from apps.domains.overview import watching
from apps.estate import models as tables
from apps.queries.models import SavedQuery
from tests.support.users import logged_in, with_token

NORTH = {"dataset": "terminals", "filters": [{"field": "area", "values": ["North"]}]}
OLD_DATES = {"start": "2020-01-01T00:00:00Z", "end": "2020-01-02T00:00:00Z"}
DROPS = {"dataset": "drops", "measures": ["count"], "window": OLD_DATES}


@pytest.fixture
def olive(make_user):
    return make_user()


def watch(user, query, **fields):
    saved = SavedQuery.objects.create(name="Saved", owner=user, stored=query)
    return watching.start_watching(user, WatchedQuery(name="In the north", saved=saved, **{"threshold": 1} | fields))


def look(feed, minutes=5):
    feed.after(minutes)
    watching.look_at_all()
    return feed.after()


@pytest.mark.parametrize("measures", [["count"], []], ids=["a figure", "a list"])
def test_it_is_one_incident_for_as_long_as_it_is_past_its_threshold(feed, estate, olive, measures):
    estate.add(tables.Terminal, serial_number="SN1", area="North")
    watch(olive, NORTH | {"measures": measures}, severity="high", domain="config")
    assert look(feed) == []
    estate.add(tables.Terminal, serial_number="SN2", area="North")
    [incident] = look(feed)
    assert (incident.title, incident.severity, incident.domain) == ("“In the north” is over 1", "high", "config")
    assert ("2 " in lines_of([incident], olive)[0].cause, look(feed)) == (True, [incident])
    estate.execute(tables.Terminal, "UPDATE tms_terminals SET area = 'South'")
    assert look(feed) == []


def test_its_span_moves_with_the_clock(feed, estate, olive):
    estate.add(tables.Terminal, serial_number="SN1", status="online")
    for status, minutes in (("online", 600), ("offline", 40), ("online", 10)):
        at = clock.now() - timedelta(minutes=minutes)
        estate.add(tables.StatusLog, serial_number="SN1", status=status, logged_at=at)
    watch(olive, DROPS, span="1h", threshold=0)
    assert (len(look(feed)), len(look(feed, 20))) == (1, 0)


def test_one_that_cannot_be_answered_stays_open_and_says_so_once(feed, estate, olive, settings, chat_room):
    watched = watch(olive, NORTH, test="under")
    [incident] = look(feed)
    settings.NOTICE_URLS = [chat_room.url]
    SavedQuery.objects.all().delete()
    assert (look(feed), look(feed)) == ([incident], [incident])
    assert [notice.body for notice in Notice.objects.all()] == ["Its saved query has been deleted."]
    watching.stop_watching(olive, watched)
    assert feed.after(1) == []


@pytest.mark.parametrize(
    ("query", "why"),
    [(DROPS, "fixed dates"), (DROPS | {"compare": OLD_DATES}, "comparison"), ({"dataset": "nothing"}, "nothing")],
)
def test_what_could_never_be_judged_is_refused(estate, olive, query, why):
    with pytest.raises(ValidationError, match=why):
        watch(olive, query)
    assert not WatchedQuery.objects.exists()


def test_who_may_watch_and_stop(estate, olive, make_user):
    with pytest.raises(PermissionDenied):
        watch(make_user("shop", merchants=["M1"]), NORTH)
    watched, sam = watch(olive, NORTH), make_user("sam")
    with pytest.raises(PermissionDenied):
        watching.stop_watching(sam, watched)
    with pytest.raises(ValidationError, match="no such saved query"):
        watching.start_watching(sam, WatchedQuery(name="Hers", saved=watched.saved, threshold=1))


def test_the_page_and_the_api_share_their_watches(estate, olive):
    saved, browser, api = (
        SavedQuery.objects.create(name="NORTH", owner=olive, stored=NORTH),
        logged_in(olive),
        with_token(olive),
    )
    form = {"saved": saved.pk, "name": "A", "test": "over", "threshold": 5, "severity": "low", "domain": "fleet"}
    assert "Low when over 5" in browser.post(watching.PATH, form, follow=True).text
    assert browser.post(watching.PATH, form).status_code == 400
    made = api.post("/api/v1/watched", {"name": "B", "saved_id": saved.pk, "threshold": 1}, "application/json").json()
    assert [item["name"] for item in api.get("/api/v1/watched").json()["items"]] == ["A", "B"]
    assert api.delete(f"/api/v1/watched/{made['id']}").status_code == 204
    browser.post(f"{watching.PATH}/{WatchedQuery.objects.get().pk}/stop")
    assert not WatchedQuery.objects.exists()
