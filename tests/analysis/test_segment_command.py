import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from apps.analysis.counts_file import Columns, read_cells

COUNTS = ("--failed", "bad", "--total", "tries")
HEADER = "t,site,app,bad,tries\n"


def minute(time, **failures):
    return "".join(f"{time},{site},{app},{failures.get(site, 20)},1000\n" for site in "nsew" for app in "12")


@pytest.fixture
def run(tmp_path):
    def segment(content, *options):
        (tmp_path / "counts.csv").write_text(content, encoding="utf-8")
        output = StringIO()
        call_command("segment", tmp_path / "counts.csv", *COUNTS, *options, stdout=output)
        return output.getvalue()

    return segment


def test_without_times_the_rest_is_the_yardstick(run):
    assert run(HEADER + minute(1, n=300)) == (
        "site = n: 600 of 2,000 (30%) failed, against 120 of 6,000 (2.0%) of the rest.\n"
    )
    assert json.loads(run(HEADER + minute(1), "--json"))["segments"] == []


@pytest.mark.parametrize("times", [(8, 9, 10, 11, 12), [f"2031-03-20 {hour:02}:00" for hour in range(8, 13)]])
def test_only_calm_earlier_times_are_normal(run, times):
    states = [{"n": 300}, {"n": 300, "s": 900}, {"n": 300}, {"n": 300, "s": 200}, {"e": 900}]
    content = HEADER + "".join(minute(time, **state) for time, state in zip(times, states, strict=True))
    assert json.loads(run(content, "--time", "t", "--at", str(times[3]), "--json"))["segments"] == [{"site": "s"}]


@pytest.mark.parametrize(
    ("days", "options"),
    [
        (("02/03/2031", "03/03/2031", "13/03/2031"), ("--at", "2031-03-13")),
        (("3/2/2031", "3/3/2031", "3/13/2031"), ("--at", "13 March 2031")),
        (("03/02/2031", "01/03/2031", "02/03/2031"), ("--at", "02/03/2031", "--date-order", "dmy")),
    ],
)
def test_dates_as_people_write_them(run, days, options):
    content = HEADER + minute(days[0], s=300) + minute(days[1], s=300) + minute(days[2], n=300, s=300)
    assert json.loads(run(content, "--time", "t", *options, "--json"))["segments"] == [{"site": "n"}]


def test_totals_are_not_counted_twice_and_are_named(run, capsys):
    content = HEADER + minute(1, n=300) + "Subtotal,,,720,8000\n" + minute(1, n=300) + ",,,1440,16000\n"
    assert "1,200 of 4,000 (30%) failed, against 240 of 12,000" in run(content)
    assert "2 lines (10, 19)" in capsys.readouterr().err


def test_a_title_semicolons_and_other_spellings_of_the_header(run):
    content = "Failures by site\n\n" + (HEADER.upper() + minute(1, n=300)).replace(",", ";")
    assert json.loads(run(content, "--json"))["segments"] == [{"SITE": "n"}]


def test_an_ignored_column_is_no_attribute(run):
    assert run(HEADER + minute(1, n=300), "--ignore", "site").startswith("No segment")


@pytest.mark.parametrize("text", ["1200", "1200.0", "1,200", "1 200", "1,200.00", "1.200,00", "1.2E+03", "'1200"])
def test_counts_as_spreadsheets_write_them(tmp_path, text):
    (tmp_path / "counts.csv").write_text(f"site;bad;tries\nn;3;{text}\n", encoding="utf-8")
    [cell], _ = read_cells(tmp_path / "counts.csv", Columns("bad", "tries"))
    assert (cell.failed, cell.total) == (3, 1200)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", (), "empty"),
        (HEADER, (), "no rows"),
        ("site,bad\nn,1\n", (), "all of these columns: bad, tries"),
        ("bad,tries\n1,2\n", (), "no column to segment by"),
        ("site,Site,bad,tries\nn,n,1,2\n", (), "Two columns are called 'site'"),
        (HEADER + "1,n,1,-3,9\n", (), "Line 2 .* '-3'"),
        (HEADER + "1,n,1,3,1.000\n", (), "Line 2 .* '1.000'"),
        (HEADER + "1,n,1,nan,9\n", (), "Line 2 .* 'nan'"),
        (HEADER + "1,n,1,10,9\n", (), "more than the 9"),
        (HEADER + "1,n,1,1,9,9\n", (), "more cells than the header"),
        (HEADER + minute(1), ("--time", "t"), "go together"),
        (HEADER + minute(1), ("--time", "t", "--at", "2"), "No row has the time 2"),
        (HEADER + minute(1), ("--time", "t", "--at", "Noon"), "'Noon'"),
        (HEADER + minute("01/02/2031"), ("--time", "t", "--at", "1"), "Line 2 .* '01/02/2031'"),
        (HEADER + minute(1), ("--ignore", "bad"), "two purposes"),
    ],
)
def test_bad_input_is_named(run, content, options, message):
    with pytest.raises(CommandError, match=message):
        run(content, *options)


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_a_cell_shows_no_card_number_and_drives_no_terminal(run, options):
    output = run(HEADER + minute(1, n=300).replace(",n,", ",\x1b[2J 4111111111111111,"), *options)
    assert "411111" in output
    assert "4111111111111111" not in output
    assert "\x1b" not in output


def test_scoring_counts_exact_matches(tmp_path):
    (tmp_path / "case.csv").write_text(HEADER + minute(1) + minute(2, n=300), encoding="utf-8")
    truths = [[{"site": "n"}], [{"site": "n", "app": 1}], [{"site": "n"}, {"site": "s"}]]
    labels = tmp_path / "labels.json"
    labels.write_text(json.dumps([{"file": "case.csv", "at": 2, "segments": truth} for truth in truths]))
    output = StringIO()
    call_command("segment", "--score", labels, *COUNTS, "--time", "t", "--json", stdout=output)
    score = json.loads(output.getvalue())
    assert [score[name] for name in ("right", "wrong", "missed", "f1", "cross_validated_f1")] == [2, 1, 2, 0.571, 0.571]

    labels.write_text("{}")
    with pytest.raises(CommandError, match="must be a JSON list"):
        call_command("segment", "--score", labels, *COUNTS)
