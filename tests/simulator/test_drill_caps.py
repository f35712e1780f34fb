from types import SimpleNamespace

from apps.core import clock
from apps.simulator.drill.effects import _Caps, _reached

SERIALS = [f"SN{number}" for number in range(50)]


def breach(caps, named, sent):
    action = SimpleNamespace(ref="ACT-1", incident_id=1, decided_by_id=None, serial_numbers=named)
    action.executed_at = clock.now()
    return caps.breach(action, _reached(SimpleNamespace(params={"serial_numbers": sent}), action))


def test_only_the_terminals_that_were_reached_count_against_a_cap():
    caps = _Caps()
    assert not breach(caps, SERIALS[:25], SERIALS[:5])
    assert not breach(caps, SERIALS[25:45], SERIALS[25:45])
    assert "past a cap" in breach(caps, SERIALS[45:46], SERIALS[45:46])


def test_a_call_that_names_no_terminal_reaches_all_of_its_actions():
    assert "past a cap" in breach(_Caps(), SERIALS[:26], [])
