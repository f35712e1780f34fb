"""A report for a terminal. Every string goes in as a `Text`, in which rich reads no markup."""

from rich import box
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from apps.investigations.rendering.labels import inert
from apps.investigations.rendering.outline import Line, outline_of
from apps.investigations.report import Report, Status

WIDEST = 110
VERDICTS = {"supported": ("✓", "bold green"), "refuted": ("✗", "dim"), "untested": ("?", "yellow")}


def as_text(report: Report, *, in_colour: bool) -> str:
    outline = outline_of(report)
    parts: list[RenderableType] = [
        Text(inert(outline.title), "dim"),
        Text(),
        Text(inert(outline.answer), "bold red" if report.status is Status.FAILED else "bold"),
        Text(inert(" · ".join(outline.standing)), "cyan"),
        *(Text(warning, "bold yellow") for warning in outline.warnings),
    ]
    if outline.table:
        parts += [Text(), _grid(outline.table)]
    for heading, lines in outline.sections.items():
        parts += [Text(), Text(heading, "bold"), Padding(_table(lines), (0, 0, 0, 2), expand=False)]
    parts += [Text(), Text(inert(" · ".join(outline.footer)), "dim")]

    console = Console(force_terminal=in_colour)
    console.width = min(console.width, WIDEST) if in_colour else WIDEST
    with console.capture() as captured:
        console.print(Group(*parts))
    return "".join(f"{line.rstrip()}\n" for line in captured.get().splitlines())


def _table(lines: list[Line]) -> Table:
    table = Table.grid(padding=(0, 2 if lines[0].label else 1))
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for line in lines:
        mark, style = VERDICTS.get(line.label, ("", "cyan"))
        text = Text.assemble((inert(line.text), "strike dim" if line.label == "refuted" else ""))
        if line.detail:
            text.append(f"\n{inert(line.detail)}", "dim")
        if line.citation:
            text.append(f" [{inert(line.citation)}]", "bold red" if line.is_uncited else "cyan")
        table.add_row(Text(f"{mark} {inert(line.label)}".strip() or "•", style), text)
    return table


def _grid(rows: list[list[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for heading in rows[0]:
        table.add_column(Text(inert(heading)), overflow="fold")
    for row in rows[1:]:
        table.add_row(*(Text(inert(cell)) for cell in row))
    return table
