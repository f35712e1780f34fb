from apps.estate.models import Terminal
from apps.investigations import service

KNOWN, UNKNOWN = "48765432100016", "48765432200014"  # both pass the Luhn check


def test_a_limited_user_cannot_tell_anothers_serial_number_from_an_unknown_one(estate, make_user):
    estate.add(Terminal, serial_number=KNOWN)
    user = make_user(merchants=["770000000000001"])

    def answer(serial, asker):
        return service.run_now(service.open_investigation(f"Why is terminal {serial} offline?", asker))

    assert KNOWN in answer(KNOWN, None).question
    for serial in (KNOWN, UNKNOWN):
        report = answer(serial, user)
        assert report.status == "needs_input"
        assert serial not in report.model_dump_json()
