"""What a maintenance window holds back of an agent's work, and what it lets go on."""

from datetime import timedelta

from apps.agents.models import Action, Notice
from apps.agents.schedules import announce_waiting_actions
from apps.core import clock
from apps.policy.models import MaintenanceWindow
from tests.support.actions import set_mode
from tests.support.channels import chat_room  # noqa: F401
from tests.support.deployments import serial
from tests.support.estates import NOW

AN_HOUR = {"name": "Works", "starts_at": NOW, "ends_at": NOW + timedelta(hours=1)}


def test_a_push_goes_on_without_the_terminals_that_are_in_a_window(desk):
    desk.behind({number: ["sent"] for number in range(8)})
    for number in (0, 1):
        MaintenanceWindow.objects.create(reach="terminal", value=serial(number), **AN_HOUR)
    desk.turn()
    first = Action.objects.earliest("pk")
    assert (first.serial_numbers, first.verdict) == ([serial(number) for number in range(2, 8)], "execute")
    assert desk.done
    assert not {serial(0), serial(1)} & {terminal for _, terminal in desk.done}


def test_an_agents_window_puts_off_its_requests_for_approval(desk, settings, chat_room):  # noqa: F811
    settings.NOTICE_URLS = [chat_room.url]
    set_mode("A2", "suggest")
    MaintenanceWindow.objects.create(reach="agent", value="A2", **AN_HOUR | {"ends_at": NOW + timedelta(minutes=10)})
    desk.behind({1: ["sent"]})
    desk.turn()
    announce_waiting_actions()
    assert (Action.objects.awaiting_approval().count(), Notice.objects.count()) == (1, 0)
    with clock.stopped_at(NOW + timedelta(minutes=11)):
        for _ in range(2):
            announce_waiting_actions()
    assert [notice.title.split(" ", 1)[1] for notice in Notice.objects.all()] == ["awaits approval"]
