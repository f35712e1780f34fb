from apps.agents.actions.approving import approve
from apps.agents.actions.proposing import propose
from tests.support.actions import make_decision, make_incident, set_mode, settle
from tests.support.live import start_live  # noqa: F401


def test_an_approved_action_waits_while_the_copy_of_the_estate_is_behind(start_live, sam, settings, tmp_path):  # noqa: F811
    settings.TILLWATCH_HOME, live = tmp_path, start_live(terminals=120)
    set_mode("A1", "suggest")
    serial = live.parts.devices.all[0].serial
    decision = make_decision(make_incident([serial], agent="A1"))
    action = approve(propose(decision, "start_remote_log_session", {"serial_number": serial}), sam)
    action = settle(action, minutes=30)
    assert (action.state, action.executed_at) == ("approved", None)
    assert "behind" in action.explanation
