import csv
import zlib

import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile

from apps.accounts.models import User
from apps.core import jobs
from apps.domains.payments.disputes import uploads
from apps.investigations.models import DisputeFile
from tests.support.cards import CARD
from tests.support.estates import reading
from tests.support.users import logged_in
from tests.support.workbooks import workbook

pytestmark = pytest.mark.usefixtures("shops")
ROWS = [
    ["RRN", "Terminal ID", "Auth Code", "Card", "CVV"],
    ["000300000001", "", "", CARD, "7391"],
    ["", "10000001", "000001", "=1+1", ""],
    ["000300000002", "", "", "", ""],
    ["3.00713E+11", "", "", "", ""],
]


def as_csv():
    return "\n".join(map(";".join, ROWS)).encode()


def as_workbook():
    return workbook({"Disputes": [[cell.lstrip("=") for cell in row] for row in ROWS]})


def send(client, content, name="disputes.csv"):
    return client.post("/estate/disputes", {"file": SimpleUploadedFile(name, content)})


def everything_stored():
    file = DisputeFile.objects.values().get()
    return f"{zlib.decompress(file.pop('content'))} {file['name']} {file['first_rows']} {file['notes']}"


@pytest.mark.parametrize("content", [as_csv, as_workbook])
def test_a_file_is_masked_then_answered_within_its_uploaders_scope(baker, content):
    url = send(baker, content(), f"{CARD}.csv").url
    assert "Traced 0 of 4 rows" in baker.get(url).text
    assert baker.get(f"{url}/answers.csv").status_code == 404
    waiting = everything_stored()

    jobs.drain()

    text = baker.get(f"{url}/answers.csv").content.decode("utf-8-sig")
    rows = list(csv.DictReader(text.splitlines()))
    assert [row["cause"] or row["status"] for row in rows] == ["txn.paid", "txn.paid", "txn.not_found", "unreadable"]
    assert (rows[0]["Card"][-4:], rows[1]["Card"].startswith("=")) == (CARD[-4:], False)
    assert [secret for secret in (CARD, "7391") if secret in waiting + everything_stored() + text] == []
    assert [(bar.label, bar.value) for bar in baker.get(url).context["summary"].bars][:2] == [
        ("Paid", 2),
        ("Not found", 1),
    ]


def test_the_page_shows_where_each_row_to_check_is_and_what_was_passed_over(operator):
    rows = [["RRN", "Amount", "Note"], *[["000300000001", "", ""]] * uploads.ROWS_SHOWN]
    rows += [["TBC", "", f"<b>{CARD}"], ["000300000001", "7.77", ""], ["Total", "7.77", ""]]
    url = send(operator, workbook({"Visa": [["March"], *rows], "Notes": [["Ask Ada"]]})).url
    jobs.drain()
    page = operator.get(url)
    assert [(bar.label, bar.value) for bar in page.context["summary"].bars] == [
        ("Paid", 100),
        ("Unreadable", 1),
        ("Contradicted", 1),
    ]
    for words in ("2 rows to check", "Visa</span> 103<", "RRN: <code>TBC</code>", "footer: line 105", "has no header"):
        assert words in page.text
    assert [text for text in (CARD, "<b>4") if text in page.text] == []


def test_a_file_that_an_earlier_release_queued_is_answered(operator):
    send(operator, as_csv())
    DisputeFile.objects.update(content=zlib.compress(b'"RRN"\r\n"000300000001"\r\n'))
    jobs.drain()
    assert DisputeFile.objects.get().tally == [["txn.paid", 1]]


def test_only_the_uploader_sees_it_and_only_under_that_scope(operator, make_user):
    url = send(operator, as_csv()).url
    jobs.drain()
    other = logged_in(make_user("sue", "supervisor"))
    User.objects.filter(username="olive").update(merchants=["M000001"])
    for client in (other, operator):
        assert [client.get(address).status_code for address in (url, f"{url}/answers.csv")] == [404, 404]
        assert url not in client.get("/estate/disputes").text
    assert send(logged_in(make_user("ada", "auditor")), as_csv()).status_code == 403


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"Name,Town\nAda,Leeds", "needs a header row"),
        (b"RRN\n", "no rows under it"),
        (b"RRN\n" + b"1\n" * (uploads.MOST_ROWS + 1), "20,000"),
        (b"RRN\n" + b"1" * uploads.LARGEST_BYTES, "2 MB at most"),
    ],
    ids=["no header", "no rows", "too long", "too large"],
)
def test_a_bad_file_is_explained_and_not_kept(operator, content, message):
    response = send(operator, content)
    assert (response.status_code, DisputeFile.objects.count()) == (422, 0)
    assert message in response.context["refusal"]


def test_a_file_within_the_limit_is_never_spooled_to_disk():
    assert uploads.LARGEST_BYTES + 10_000 < settings.FILE_UPLOAD_MAX_MEMORY_SIZE


def test_an_estate_that_is_down_fails_the_file_and_says_so(operator, tmp_path):
    url = send(operator, as_csv()).url
    with reading(dict.fromkeys(("tms", "jpos"), f"sqlite:///{tmp_path}/gone.sqlite3")):
        jobs.drain()
    assert "database cannot be read" in operator.get(url).text
    assert DisputeFile.objects.get().status == "failed"
