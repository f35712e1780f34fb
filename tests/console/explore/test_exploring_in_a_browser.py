"""An operator's round of the estate, on one real server."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from apps.core import clock
from tests.support.browser import browser_page
from tests.support.estates import NOW
from tests.support.processes import MANAGE, environment_of
from tests.support.servers import Server, free_port
from tests.support.traced_payments import pay

pytestmark = pytest.mark.django_db(transaction=True)

CLIPPED = """() => [...document.querySelectorAll("select, input[placeholder]")].flatMap(box => {
    const style = getComputedStyle(box), pen = document.createElement("canvas").getContext("2d");
    const [text, arrow] = box.options ? [box.selectedOptions[0].text, 16] : [box.placeholder, 0];
    pen.font = `${style.fontSize} ${style.fontFamily}`;
    const room = box.clientWidth - parseFloat(style.paddingLeft) - parseFloat(style.paddingRight) - arrow;
    return pen.measureText(text).width > room ? [text] : [];
})"""


def check(page):
    findings = Axe().run(page).response["violations"]
    assert [found["id"] for found in findings if found["impact"] in ("serious", "critical")] == [], page.url
    assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth"), page.url


def search(page, text):
    page.keyboard.press("/")
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def test_search_investigate_and_upload(estate, outage, operator, tmp_path, settings):
    pay(estate, payout={"status": "failed"})
    port, clock_file = free_port(), tmp_path / "clock.json"
    environment = environment_of(estate, TILLWATCH_CLOCK_FILE=str(clock_file))
    clock.set_pace(clock_file, environment["TMS_DATABASE_URL"], NOW, 1)
    address = f"http://127.0.0.1:{port}"
    with Server([*MANAGE, "serve", "--port", port], port, tmp_path / "serve.log", environment), browser_page() as page:
        session = operator.cookies[settings.SESSION_COOKIE_NAME]
        page.context.add_cookies([{"name": session.key, "value": session.value, "url": address}])
        page.goto(f"{address}/agents/explore")
        assert page.evaluate(CLIPPED) == []
        page.goto(f"{address}/estate/")
        search(page, outage)
        expect(page.get_by_role("img", name="Terminals offline")).to_be_visible()
        check(page)
        search(page, outage)
        expect(page.get_by_role("button", name="Run it afresh")).to_be_visible()

        page.set_viewport_size({"width": 360, "height": 740})
        page.emulate_media(color_scheme="dark")
        search(page, "sn00001")
        expect(page.get_by_role("heading", name="SN00001")).to_be_visible()
        check(page)
        page.get_by_role("button", name="Investigate", exact=True).click()
        expect(page.locator("#report")).to_have_attribute("data-status", "complete")

        page.goto(f"{address}/estate/disputes")
        rows = {"name": "march.csv", "mimeType": "text/csv", "buffer": b"RRN\n000300000001\n000300000009\n"}
        page.get_by_label("CSV or xlsx file").set_input_files(rows)
        page.get_by_role("button", name="Trace").click()
        with page.expect_download() as download:
            page.get_by_role("link", name="Download the answers").click()
        assert "txn.not_found" in download.value.path().read_text()
        page.get_by_role("link", name="000300000001").click()
        expect(page.get_by_text("Breaks here")).to_be_visible()
        check(page)
