import pytest

from apps.estate import identity
from apps.estate.models import PosTerminal, Terminal

# serial: (typed into the TMS, the switch's (TID, MID) rows, the owner)
TERMINALS = {
    "agreed": ("M1", [("T1", "M1")], "M1"),
    "switch-only": ("the corner shop", [("T2", "M1")], "M1"),
    "typed-only": ("M1", [], "M1"),
    "disputed": ("M2", [("T3", "M1")], None),
    "nobody's": ("the corner shop", [], None),
    "blank": (None, [], None),
    "twice": (None, [("T4", "M1"), ("T5", "M1")], None),
    "twice-and-typed": ("M1", [("T6", "M1"), ("T7", "M1")], "M1"),
    "shared-and-typed": ("M1", [("T8", "M1"), ("T8", "M2")], "M1"),
    "other": ("M2", [("T9", "M2")], "M2"),
}


@pytest.fixture
def fleet(any_estate):
    merchants = {mid: any_estate.add_merchant(mid) for mid in ("M1", "M2")}
    for serial, (typed, links, _) in TERMINALS.items():
        any_estate.add(Terminal, serial_number=serial, merchant_id=typed)
        for tid, mid in links:
            any_estate.register(serial, tid, merchants[mid])
    return any_estate


def test_a_terminal_belongs_to_one_merchant_beyond_doubt_or_to_none(fleet, monkeypatch):
    monkeypatch.setattr(identity, "KEYS_PER_QUERY", 3)
    expected = {serial: owner for serial, (_, _, owner) in TERMINALS.items() if owner}
    assert identity.owners([*TERMINALS, "unheard-of"]) == expected
    for mid in ("M1", "M2"):
        assert identity.serials_of([mid]) == {serial for serial, owner in expected.items() if owner == mid}


def test_a_hop_with_no_row_or_several_is_unresolved(fleet):
    fleet.add(PosTerminal, serial_number="unlinked")
    chains = identity.switch_chains(["agreed", "twice", "unlinked", "blank"])
    assert (chains["agreed"].tid, chains["agreed"].mid) == ("T1", "M1")
    assert {(chains[serial].tid, chains[serial].mid) for serial in ("twice", "unlinked", "blank")} == {(None, None)}
    assert identity.tids_of(["M2"]) == {"T9"}
    assert identity.tids_of(["M1", "M2"]) >= {"T8", "T9"}
    assert identity.serials_with_tid("T1") == ["agreed"]


def test_case_and_padding_make_no_other_key_but_in_free_text(fleet):
    fleet.add(Terminal, serial_number="lower", merchant_id="m1")
    fleet.add(Terminal, serial_number="padded")
    fleet.register("PADDED ", "T0", {"id": 1})
    assert identity.owners(["lower", "padded"]) == {"padded": "M1"}
    assert {"lower", "padded", "PADDED "} & identity.serials_of(["M1"]) == {"padded"}
