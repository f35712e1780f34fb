import nh3
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

_markdown = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")


def as_html(markdown: str) -> SafeString:
    """HTML in it stays text, and nothing in it is fetched."""
    return mark_safe(nh3.clean(_markdown.render(markdown), url_schemes={"http", "https", "mailto"}))  # noqa: S308
