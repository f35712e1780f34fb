import re

from apps.investigations.rendering.labels import inert
from apps.investigations.rendering.outline import Line, outline_of
from apps.investigations.report import Report

_MARKUP = re.compile(
    r"""[\\`*\[\]<>|#~&$@]
    | (?<![^\W_])_ | _(?![^\W_])  # an underscore inside a word is plain already
    | :(?=//) | (?<=www)\.        # bare addresses, which would become links
    | ^[-+=]                      # a list or a rule
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")


def as_markdown(report: Report) -> str:
    outline = outline_of(report)
    blocks = [f"# {plain(outline.title)}"]
    if outline.answer:
        blocks.append(f"**{plain(outline.answer)}**")
    blocks.append(plain(" · ".join(outline.standing)))
    blocks += [f"> {warning}" for warning in outline.warnings]
    if outline.table:
        head, *rows = (f"| {' | '.join(map(plain, row))} |" for row in outline.table)
        blocks.append("\n".join([head, "|---" * len(outline.table[0]) + "|", *rows]))
    for heading, lines in outline.sections.items():
        blocks += [f"## {heading}", "\n".join(map(_item, lines))]
    blocks += ["---", plain(" · ".join(outline.footer))]
    return "\n\n".join(blocks) + "\n"


def _item(line: Line) -> str:
    parts = [
        line.label and f"**{plain(line.label[0].upper() + line.label[1:])}:**",
        f"~~{plain(line.text)}~~" if line.label == "refuted" else plain(line.text),
        line.detail and f"— {plain(line.detail)}",
        line.citation and f"({plain(line.citation)})",
    ]
    return f"- {' '.join(filter(None, parts))}"


def plain(text: str) -> str:
    """One line that Markdown shows as it is."""
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", inert(text).strip()))
