import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from apps.investigations.rendering.markdown import as_markdown
from apps.investigations.rendering.tables import Block, blocks_of
from apps.investigations.rendering.terminal import as_text
from tests.support.reports import SHOWN_PARTS, full_report

PARSER = MarkdownIt().enable(["strikethrough", "table"])


def structure(markdown):
    tokens = [inner for token in PARSER.parse(markdown) for inner in token.children or [token]]
    return [token.type for token in tokens if token.type != "text"]


@pytest.mark.parametrize("render", [as_markdown, lambda report: as_text(report, in_colour=False)])
def test_every_part_is_rendered(render):
    text = render(full_report("the {}."))
    for part in SHOWN_PARTS:
        assert f"the {part}." in text
    assert text.count("no evidence cited") == 1
    assert "does not settle this" in text
    assert text.index("the supported.") < text.index("the refuted.")


@given(st.text("ab1 .)#*_`~[]()<>!&;|\\-+=\n\r:/", max_size=12))
@example("1. ![x](http://a.example/b) <img src=x>\n# ")
def test_untrusted_text_adds_no_markdown(noise):
    assert structure(as_markdown(full_report(noise + "{}" + noise))) == structure(as_markdown(full_report()))


def test_a_device_cannot_drive_the_terminal():
    report = full_report("\x1b]0;{}\x07\x9b2J\u202e[bold]:smile:")
    plain = as_text(report, in_colour=False)
    assert plain.replace("\n", "").isprintable()
    assert "[bold]:smile:" in plain
    assert "\x1b]" not in as_text(report, in_colour=True)


def test_a_result_becomes_facts_and_tables_in_business_time():
    result = {"mid": "007", "ok": True, "trace": [{"hops": [{"at": "2031-03-20T09:00:05Z", "share": 0.12345}, {}]}]}
    assert list(blocks_of(result)) == [
        Block("", [("MID", "007"), ("Ok", "yes")]),
        Block("Trace: Hops", [["20 Mar 2031 14:30:05", "0.1235"], ["—", "—"]], ["At", "Share"]),
    ]
