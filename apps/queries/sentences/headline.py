"""An answer in one sentence: its figure, a list's count, or a ranking's leader."""

from collections.abc import Sequence
from decimal import Decimal

from apps.core import wording
from apps.queries.answers import Cell, Column
from apps.queries.datasets import (
    ADJECTIVE,
    CURRENCY,
    KEYS,
    MERCHANTS,
    NUMERIC,
    TERMINALS,
    Aggregate,
    Type,
    dataset_named,
)
from apps.queries.query import Op, Order, Query
from apps.queries.sentences import parts
from apps.queries.sentences.reading import group_said, groups_told, having_told, said
from apps.queries.sql.columns import heading

MOST_GROUPS_TOLD = 3
TOTALS = (Aggregate.COUNT, Aggregate.DISTINCT, Aggregate.SUM)

Line = dict[str, Cell]


class Headline:
    def __init__(
        self, query: Query, columns: Sequence[Column], rows: Sequence[Sequence[Cell]], total: int, names: parts.Names
    ) -> None:
        self.query, self.dataset, self.total, self.names = query, dataset_named(query.dataset), total, names
        self.columns = {column.name: column for column in columns}
        self.lines: list[Line] = [dict(zip(self.columns, row, strict=True)) for row in rows]
        self.subject = parts.rows_told(query, names)

    def __str__(self) -> str:
        if not self.query.measures:
            return heading(self._list())
        return heading(self._groups() + self._in_all() if self.query.group_by or self.query.per else self._figures())

    def _in_all(self) -> str:
        """The groups' total, if they are all here and their figures can be added."""
        query, name = self.query, self.query.measures[0]
        is_whole = 1 < self.total == len(self.lines) and not (query.limit or query.having or query.compare)
        adds_up = self.dataset.measure_named(name).aggregate in (Aggregate.COUNT, Aggregate.SUM)
        if not (is_whole and adds_up and name in self.columns) or len({each.get(CURRENCY) for each in self.lines}) > 1:
            return ""
        if (kind := self.columns[name].type) not in (Type.MONEY, Type.WHOLE):
            return ""
        total = sum(Decimal(str(line[name] or 0)) for line in self.lines)
        return f"; {self._cell(self.lines[0] | {name: str(total) if kind is Type.MONEY else int(total)}, name)} in all"

    def _there_are(self, number: int, what: str) -> str:
        return f"there {self._are(number)} {f'{number:,}' if number else 'no'} {what}"

    def _are(self, number: Cell) -> str:
        return (("were", "was") if self.query.window else ("are", "is"))[number == 1]

    def _counted(self, number: int) -> str:
        return self._there_are(number, parts.rows_told(self.query, self.names, plural=number != 1))

    def _list(self) -> str:
        query, is_cut = self.query, self.total == self.query.limit
        if not self.lines:
            return self._counted(0)
        first = self.lines[0]
        is_alphabetical = query.order and self.columns[query.order[0].by].type is Type.TEXT
        if query.order and (is_cut or (self.total > 1 and not is_alphabetical)):
            by, rows = query.order[0], f"{self.total:,} {self.subject}" if not is_cut else self.subject
            row, extreme, value = self._row(first, by.by), self._extreme(by), self._cell(first, by.by)
            leader = f"{row} has the {extreme}, {value}" if row else f"the {extreme} is {value}"
            more = f"; the first {self.total:,} are listed" if is_cut and self.total > 1 else ""
            if self.total == 1 and (rest := self._details(first, by.by, next(iter(first)), KEYS[MERCHANTS])):
                more = f", with {rest}"
            return f"of the {rows}, {leader}{more}"
        if is_cut:
            many = f"these are the first {self.total:,} {self.subject}"
            return many if self.total > 1 else f"the first of the {self.subject} has {self._details(first)}"
        return f"{self._counted(1)}: {self._details(first)}" if self.total == 1 else self._counted(self.total)

    def _row(self, line: Line, without: str) -> str:
        """By its first column, and its merchant, unless all the rows share them."""
        shared = {each.field for each in self.query.filters if each.op is Op.IS and len(each.values) == 1}
        names = [name for name in dict.fromkeys([next(iter(line)), KEYS[MERCHANTS]]) if name not in (without, *shared)]
        return " of ".join(self._named(line, name) for name in names if line.get(name) is not None)

    def _details(self, line: Line, *without: str) -> str:
        names = [name for name in self._plain(line) if line[name] is not None and name not in without]
        return wording.listed(self._named(line, name) for name in names)

    def _plain(self, line: Line) -> list[str]:
        """The columns that no other column's words include."""
        fields = [self.dataset.reach[name][1] for name in line if name in self.dataset.reach]
        has_money = any(column.type is Type.MONEY for column in self.columns.values())
        implied = {each.shown_with for each in fields} | ({CURRENCY} if has_money else set())
        return [name for name in line if name not in implied and not self.columns[name].is_measure]

    def _named(self, line: Line, name: str) -> str:
        """A value, after its field's name unless it says that itself."""
        field, value = self.dataset.reach[name][1] if name in self.dataset.reach else None, line[name]
        if value is None:
            return f"no {group_said(self.dataset, name)}"
        companion = line.get(field.shown_with) if field else None
        if name == KEYS[MERCHANTS]:
            return parts.merchant_told(str(value), str(companion or ""))
        label, told = said(self.dataset, name), self._cell(line, name)
        if self.columns[name].type is Type.FLAG:
            return label if value else f"not {label}"
        if not field:
            return {"week": f"the week of {told}", "hour_of_day": f"{value:0>2}:00"}.get(name, told)
        told = told if label.split()[-1].lower() in told.lower() or field.told == ADJECTIVE else f"{label} {told}"
        return f"{told} ({wording.printable(str(companion))})" if companion else told

    def _cell(self, line: Line, name: str) -> str:
        column, value = self.columns[name], line[name]
        field = self.dataset.reach[name][1] if name in self.dataset.reach and not column.is_measure else None
        if field and value is not None and (field.is_key or field.values):
            return parts.word_told(field, value)
        return parts.value_told(value, column.type, column.unit, str(line.get(CURRENCY) or ""))

    def _extreme(self, order: Order) -> str:
        column = self.columns[order.by]
        if column.type in (Type.TIME, Type.DAY):
            words = "earliest", "latest"
        elif column.type is Type.WHOLE and column.is_measure:
            words = "fewest", "most"
        else:
            words = ("lowest", "highest") if column.type in NUMERIC else ("first", "last")
        return f"{words[order.descending]} {said(self.dataset, order.by)}"

    def _figures(self) -> str:
        """One line, or one for each currency."""
        query, measures = self.query, list(dict.fromkeys(self.query.measures))
        if not self.lines:
            return f"the {self.subject} are not {having_told(query)}"
        if len(measures) == 1 and not query.compare and (whole := self._headcount(measures[0])):
            return whole
        figures = wording.listed(self._figure(name) for name in measures)
        if query.share:
            part, share = self._across("part"), self._across("share")
            figures += f", of which {part} ({share}) {parts.filters_told(self.dataset, query.share, self.names)}"
        subject = parts.rows_told(query, self.names, with_window=not query.compare)
        if subject == self.dataset.noun[1]:
            return figures
        window = parts.window_told(self.dataset, query.window)
        is_plain = subject == f"{self.dataset.noun[1]} {window}" and not window.startswith("with ")
        return f"{window}, {figures}" if is_plain else f"for {subject}, {figures}"

    def _headcount(self, name: str) -> str:
        """A count of the rows, or of their terminals or merchants, perhaps with a share of it."""
        measure, line = self.dataset.measure_named(name), self.lines[0]
        noun = {**dict.fromkeys((KEYS[TERMINALS], "tid"), "terminal"), KEYS[MERCHANTS]: "merchant"}.get(measure.field)
        if name != Aggregate.COUNT and not (noun and measure.aggregate is Aggregate.DISTINCT):
            return ""
        number = int(line[name] or 0)
        told = (
            self._there_are(number, f"{noun}{'s' * (number != 1)} with {self.subject}")
            if noun
            else self._counted(number)
        )
        if not (self.query.share and number):
            return told
        those = parts.filters_told(self.dataset, self.query.share, self.names)
        part = f"{self._cell(line, 'part')} of them ({self._cell(line, 'share')})"
        return f"{told}, and {part} {self._are(line['part'])} {those}"

    def _figure(self, name: str) -> str:
        measure, query = self.dataset.measure_named(name), self.query
        if all(line[name] is None for line in self.lines) and not query.compare:
            return f"there is no {measure.said}, as there is nothing to work it out from"
        told = f"the {measure.said} was" if measure.aggregate not in TOTALS else f"{measure.said} came to"
        if not (query.window and query.compare):
            held = [part for part in measure.parts if any(float(line[part] or 0) for line in self.lines)]
            shares = wording.listed(f"{self._across(part)} {said(self.dataset, part)}" for part in held)
            return f"{told} {self._across(name)}{f' ({shares})' if held else ''}"
        now, then = parts.period_told(query.window), parts.period_told(query.compare)
        return (
            f"{told} {self._across(name)} {now}, against {self._across(f'compared:{name}')} {then}{self._change(name)}"
        )

    def _change(self, name: str) -> str:
        line, change = self.lines[0], self.lines[0].get(f"change:{name}")
        if len(self.lines) > 1 or change is None:
            return ""
        if not float(change):
            return " (no change)"
        size = self._cell(line, f"change:{name}").replace("-", "").replace("%", " points")
        percent = line.get(f"change_percent:{name}")
        relative = f", or {parts.value_told(abs(float(percent)), Type.RATE)}" if percent is not None else ""
        return f" ({'up' if float(change) > 0 else 'down'} {size}{relative})"

    def _across(self, name: str) -> str:
        if len(self.lines) == 1 or self.columns[name].type is Type.MONEY:
            return " and ".join(self._cell(line, name) for line in self.lines)
        return " and ".join(f"{self._cell(line, name)} in {line[CURRENCY]}" for line in self.lines)

    def _groups(self) -> str:
        query = self.query
        if query.count_groups or (query.having and not query.limit) or (query.having and not self.lines):
            number = int(self.lines[0]["groups"] or 0) if query.count_groups else self.total
            passing = f" {having_told(query)}" if query.having else ""
            among = "" if self.subject == self.dataset.noun[1] and passing else f"among {self.subject}, "
            return f"{among}{self._there_are(number, self._kind(number))}{passing}{self._leader()}"
        if not self.lines or self.lines[0].get("groups") == 0:
            return self._counted(0)
        if query.average_groups:
            means = wording.listed(
                f"{said(self.dataset, name)} averaged {self._across(name)}" for name in query.measures
            )
            return f"among {self.subject}, {means} for each {groups_told(query)}, over {self._across('groups')}"
        if query.order and self.columns[query.order[0].by].is_measure:
            return self._ranking(query.order[0])
        name = query.measures[0]
        start = f"{said(self.dataset, name)} for {self.subject}" if name != Aggregate.COUNT else self.subject
        start = f"{start}, by {groups_told(query)}"
        if self.total <= MOST_GROUPS_TOLD:
            return f"{start}: {wording.listed(self._entry(line, name) for line in self.lines)}"
        known = [line for line in self.lines if line[name] is not None]
        is_ranked = self.columns[name].type in NUMERIC and len({line.get(CURRENCY) for line in known}) == 1
        if self.total > len(self.lines) or not is_ranked:
            return f"{start}: {self.total:,} rows"
        highest = max(known, key=lambda line: float(line[name] or 0))
        return f"{start}: {self.total:,} rows, of which the highest is {self._entry(highest, name)}"

    def _leader(self) -> str:
        """Of the groups that passed a threshold."""
        order = self.query.order[:1]
        if self.query.count_groups or not (self.lines and order and self.columns[order[0].by].is_measure):
            return ""
        first = f"{self._group(self.lines[0])}, at {self._cell(self.lines[0], order[0].by)}"
        return f": {first}" if self.total == 1 else f", led by {first}"

    def _entry(self, line: Line, name: str) -> str:
        earlier = f" against {self._cell(line, f'compared:{name}')}" if f"compared:{name}" in line else ""
        share = f" ({self._cell(line, 'share')})" if "share" in line else ""
        return f"{self._cell(line, name)}{earlier}{share} for {self._group(line)}"

    def _group(self, line: Line) -> str:
        return ", ".join(self._named(line, name) for name in self._plain(line)) or str(line.get(CURRENCY))

    def _kind(self, number: int) -> str:
        if len(self.query.group_by) + bool(self.query.per) > 1:
            return f"{'combination' if number == 1 else 'combinations'} of {groups_told(self.query)}"
        noun = groups_told(self.query)
        return noun if number == 1 else wording.plural_of(noun)

    def _ranking(self, order: Order) -> str:
        """Its leader; and how many groups there are, unless a limit hides that."""
        ranked = [line for line in self.lines if all(line[name] is not None for name in self.query.group_by)]
        first, *rest = ranked or self.lines
        leader = f"{self._group(first)} has the {self._extreme(order)}, {self._cell(first, order.by)}"
        if level := [line for line in rest if line[order.by] == first[order.by]]:
            leader += f", level with {wording.count(len(level), 'other')}"
        elif 0 < len(rest) < MOST_GROUPS_TOLD:
            leader += f", against {wording.listed(self._entry(line, order.by) for line in rest)}"
        number = self.total - (len(self.lines) - len(ranked))
        if rest and len(level) == len(rest) == number - 1 and not (self.query.limit or self.query.per):
            each = f"{said(self.dataset, order.by)}: {self._cell(first, order.by)} each"
            return f"{self._there_are(number, self._kind(number))} with {self.subject} ({each})"
        is_split = len({line.get(CURRENCY) for line in self.lines}) > 1
        if self.query.limit or self.query.empty_groups or self.query.per or is_split or number < 2:
            return f"among {self.subject}, {leader}"
        return f"of the {number:,} {self._kind(number)} with {self.subject}, {leader}"
