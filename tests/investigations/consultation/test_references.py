import pytest

from apps.investigations.consultation.grounds import Grounds, Unfounded
from apps.investigations.report import LedgerEntry, Report
from tests.support.estates import NOW


def column(name, kind, is_measure=False):
    return {"name": name, "label": name.replace("_", " "), "type": kind, "unit": "", "is_measure": is_measure}


DROPS = {
    "dropped": 1204,
    "terminals": 1500,
    "first_drop": "2031-03-17T20:45:10Z",  # 02:15 on the 18th in business time
    "areas": [{"area": "Area 4", "model": "K2"}],
    "remark": "Owed 5000",
    "back_at": None,
}
HITS = {"hits": [{"merchant": "Tea Room", "amount": "11896.10"}]}
OWED = {
    "columns": [column("merchant", "text"), column("currency", "text"), column("total", "money", True)],
    "rows": [["Tea Room", "AED", "120.10"], ["Jam Shop", "AED", "20.20"], ["Jam Shop", "KWD", "5.125"]],
    "reading": "Money owed, by merchant.",
    "all_rows": 3,
    "capped": False,
    "notes": [],
}
READS = [("get_drops", {"model": "K2"}, DROPS), ("get_risk_hits", {}, HITS), ("run_query", {"dataset": "owed"}, OWED)]
LEDGER = [
    LedgerEntry(id=f"E{number}", tool=tool, params=params, row_count=1, summary="", at=NOW, result=result)
    for number, (tool, params, result) in enumerate(READS, 1)
]


def checked(text):
    return Grounds(Report(question="", as_of=NOW, evidence=LEDGER), "").checked(text, LEDGER)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("{E1.dropped} of {E1.terminals} fell.", "1,204 [dropped, in drops for model K2] of 1,500 [terminals] fell."),
        ("{E1.terminals - E1.dropped} stayed.", "296 [terminals, in drops for model K2; less dropped] stayed."),
        ("From {E1.result.first_drop}.", "From 18 Mar 2031 02:15 [first drop, in drops for model K2]."),
        ("The K2 fell in Area 4, as E1 shows.", "The K2 fell in Area 4, as E1 shows."),
        ("A hit held {E2.hits[0].amount}.", "A hit held 11,896.10 [hits amount of merchant Tea Room, in risk hits]."),
        (
            "They are owed {E3.rows.0.total + E3.rows.1.total}.",
            "They are owed 140.30 AED [total of merchant Tea Room, in the query “Money owed, by merchant”; "
            "plus total of merchant Jam Shop].",
        ),
    ],
)
def test_code_prints_each_figure_with_its_label(text, shown):
    assert checked(text) == shown


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("Tea Room is owed 11,896.10.", "11,896.10 must be a reference"),
        ("Tea Room is owed {E2.hits.0.amount}.", 'is not called "owed"'),
        ("{E2.hits.0.amount} is unpaid.", 'is not called "unpaid"'),
        ("Tea Room is owed {E3.rows.0.total} and was paid {E3.rows.1.total}.", 'is not called "paid"'),
        ("It is Owed 5000.", "5000 must be a reference"),
        ("It is owed AED5000.", "must be a reference"),
        ("1,204 fell.", "must be a reference"),
        ("١٢٠٤ fell.", "must be a reference"),
        ("Forty fell.", "must be a reference"),
        ("It hit thousands.", "must be a reference"),
        ("It began at 02:15.", "must be a reference"),
        ("It hit Area 44.", "must be a reference"),
        ("It hit Area 4,000 times.", "must be a reference"),
        ("Terminal SN00043 fell.", "must be a reference"),
        ("It hit Hillside.", "does not name Hillside"),
        ("Many [dropped, in drops] fell.", "square brackets"),
        ("{E1.dropped fell.", "braces"),
        ("{E9.dropped} fell.", "in the ledger"),
        ("{E1.fell} fell.", "there is no E1.fell"),
        ("{E3.rows.3.total}.", "there is no"),
        ("{E1.back_at}.", "no single value"),
        ("{E1.result}.", "no single value"),
        ("{E1.dropped * 2} fell.", "is not a field"),
        ("{E1.dropped + 5} fell.", "is not a field"),
        ("{E3.rows.1.total + E3.rows.2.total}.", "one unit and currency"),
        ("{E1.dropped + E2.hits.0.amount}.", "one unit and currency"),
    ],
)
def test_any_other_figure_is_refused(text, fault):
    with pytest.raises(Unfounded, match=fault):
        checked(text)
