from contextlib import contextmanager
from urllib.parse import urljoin

from tests.support.servers import program


@contextmanager
def browser_page(foreign=None, **options):
    """A page in a real Chromium. Anything that it logs as an error fails the test.

    So does a request beyond this machine, unless it starts with `foreign`, which the test must then answer itself.
    """
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    complaints = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium", "chromium"))
        page = browser.new_page(**options)
        page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        allowed = ("http://127.0.0.1:", foreign or "http://127.0.0.1:")
        page.on("request", lambda request: request.url.startswith(allowed) or complaints.append(request.url))
        yield page
        browser.close()
    assert not complaints, complaints


def log_in(page, address, name, password, landing="/agents/investigations"):
    page.goto(urljoin(address, landing))
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")
    page.wait_for_url(urljoin(address, landing))
