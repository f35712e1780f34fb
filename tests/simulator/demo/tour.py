"""The steps of docs/tour.md, in a browser. Whatever a step chooses or types must be in its section of the page."""

import re
import sqlite3
from contextlib import closing
from datetime import timedelta

from django.conf import settings
from playwright.sync_api import expect

from apps.simulator.demo.stories import MISTYPED_PORT, TERMINALS


class Tour:
    def __init__(self, page, estate_file, today):
        self.page, self.estate_file, self.today, self.section = page, estate_file, today, ""

    def take(self):
        steps = [self.home, self.report, self.ask, self.explore, self.money, self.approve, self.stop, self.inject]
        sections = re.split(r"^## \d+\. ", (settings.BASE_DIR / "docs/tour.md").read_text(), flags=re.M)[1:]
        for step, section in zip(steps, sections, strict=True):
            self.section = section.replace("\n", " ")
            step()

    def bold(self, words):
        assert f"**{words}**" in self.section
        return words

    def choose(self, words, role="link", within=None):
        (within or self.page).get_by_role(role, name=self.bold(words)).first.click()

    def open_section(self, name, is_in_menu=False):
        bar = self.page.get_by_role("navigation", name="Sections")
        if is_in_menu:
            bar.get_by_text(self.bold("More"), exact=True).click()
        self.choose(name, within=bar)

    def shows(self, *texts):
        for text in texts:
            expect(self.page.locator("#main")).to_contain_text(text)

    def rows(self, statement, *values):
        with closing(sqlite3.connect(self.estate_file)) as estate:
            return estate.execute(statement, values).fetchall()

    def home(self):
        self.open_section("Home")
        expect(self.page.get_by_text("Simulated estate")).to_be_visible()
        self.shows("are offline", "is failing widely", "has failed", "2 to approve")
        assert int(self.page.get_by_role("heading", level=1).inner_text().split()[0]) <= 8

    def report(self):
        self.choose("are offline", within=self.page.locator("#open"))
        self.shows(re.compile(rf"gateway_port from \d+ to {MISTYPED_PORT}"))
        self.choose("Full report")
        expect(self.page.locator("[data-verdict=refuted]").filter(has_text="carrier").first).to_be_visible()
        self.choose("E1")
        expect(self.page.get_by_role("dialog").get_by_role("table").first).to_be_visible()
        self.page.keyboard.press("Escape")

    def answer_to(self, question, box="Your question"):
        assert f"> {question}" in self.section
        asked_at = self.page.url
        self.page.get_by_label(box).fill(question)
        self.page.keyboard.press("Enter")
        self.page.wait_for_url(lambda url: url != asked_at)
        expect(self.page.locator("#report")).to_have_attribute("data-status", re.compile("complete|needs_input"))
        expect(self.page.locator("#report")).to_have_attribute("data-status", "complete", timeout=1)
        return self.page.locator("#report")

    def ask(self):
        yesterday = self.today - timedelta(days=1)
        [(declined,)] = self.rows(
            "SELECT count(*) FROM pos_failed_transaction WHERE date(created_at) = ?", str(yesterday)
        )
        self.open_section("Investigations")
        answer = self.answer_to("How many card payments were declined yesterday?")
        expect(answer).to_contain_text(re.compile(rf"\b{declined}\b"))
        self.open_section("Investigations")
        ranking = self.answer_to("Top 5 merchants by sales last week").locator("tbody").first
        expect(ranking.get_by_role("row")).to_have_count(5)
        last_week = ranking.inner_text()
        answer = self.answer_to("and yesterday?", "Follow-up question")
        expect(answer).to_contain_text(f"{yesterday.day} {yesterday:%b %Y}")
        expect(ranking.get_by_role("row")).to_have_count(5)
        assert ranking.inner_text() != last_week
        self.open_section("Investigations")
        examples = self.page.get_by_role("form", name="Example questions").get_by_role("button")
        assert len(set(examples.all_inner_texts())) == 8
        examples.first.click()
        expect(self.page.locator("[data-status=complete] [data-verdict=supported]").first).to_be_visible()

    def explore(self):
        self.open_section("Explore")
        with self.page.expect_navigation():
            self.page.get_by_label(self.bold("Look at")).select_option(label=self.bold("Terminals"))
        groups = self.page.get_by_role("group", name=self.bold("For each"))
        groups.get_by_label("Group").first.select_option(label=self.bold("Model"))
        self.choose("Run", "button")
        models = self.rows("SELECT model, count(*) FROM tms_terminals GROUP BY model")
        assert sum(count for _, count in models) == TERMINALS
        for model, count in models:
            expect(self.page.locator("tbody tr").filter(has_text=model).first).to_contain_text(str(count))

    def money(self):
        self.open_section("Money", is_in_menu=True)
        [(amount,)] = self.rows("SELECT payout_amount FROM payout_items WHERE status = 'failed'")
        self.shows(self.bold("Payout failed"), f"{amount:,.2f}", "dormant")
        largest_cause = self.page.locator(".breakdowns li").first
        expect(largest_cause).to_contain_text("Payout failed")

    def approve(self):
        self.open_section("Approvals")
        for title in ("Pause rollout", "Quarantine"):
            card = self.page.get_by_role("article", name=self.bold(title))
            self.choose("Approve", "button", card)
            expect(card.locator("[data-state=succeeded]")).to_be_visible()
        expect(card.get_by_role("button", name=self.bold("Propose a rollback"))).to_be_visible()

    def stop(self):
        self.open_section("Admin", is_in_menu=True)
        self.page.get_by_role("button", name=f"{self.bold('Stop')} all agents").click()
        expect(self.page.locator(".kill-switch")).to_be_visible()
        self.page.get_by_role("button", name=f"{self.bold('Resume')} all agents").click()
        expect(self.page.get_by_role("button", name="Stop all agents")).to_be_visible()
        expect(self.page.locator(".kill-switch")).to_have_count(0)

    def inject(self):
        self.page.goto(re.sub(r"/admin/.*", "/agents/", self.page.url))
        self.open_section("Inject a fault", is_in_menu=True)
        self.page.get_by_role("button", name=f"{self.bold('Inject')} {self.bold('Network outage')}").click()
        said = self.page.get_by_role("status").filter(has_text="Injected network_outage").inner_text()
        struck = re.search(r"(?:carrier|area) (.+?)\. One", said)[1]
        expect(self.page.locator("#open")).to_contain_text(struck)
