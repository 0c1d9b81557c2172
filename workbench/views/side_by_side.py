"""`wb.compare`: the reports of several kernels, side by side."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from workbench.core.errors import UsageError
from workbench.core.wording import describe
from workbench.runtime.inspection import Report
from workbench.views.counter_columns import LEGEND, counter_columns
from workbench.views.differences import explain_difference
from workbench.views.pages import render
from workbench.views.pictures import draw
from workbench.views.tables import Table, TableCell


@dataclass(frozen=True, repr=False)
class SideBySide:
    """`pictures` holds the forms of each, by MIME type."""

    table: Table
    pictures: dict[str, dict[str, str]]

    def __repr__(self) -> str:
        texts = (f"{name}: {forms['text/plain']}" for name, forms in self.pictures.items())
        return "\n\n".join([repr(self.table), *texts])

    def _repr_html_(self) -> str:
        table = self.table._repr_html_()
        return table + render("compared", pictures=self.pictures) if self.pictures else table


def compare(
    reports: Mapping[str, Report], picture: str | None = None, **options: Any
) -> SideBySide:
    """A table of the reports' counters, and under it the same picture of each.

    `picture` and `options` are those of `report.show`.
    """
    values = reports.values() if isinstance(reports, Mapping) else ()
    if not values or not all(isinstance(report, Report) for report in values):
        raise UsageError(
            'wb.compare takes a dict of reports, such as {"before": wb.inspect(old, x), '
            f'"after": wb.inspect(new, x)}}. It got {describe(reports)}.'
        )
    counter, reading = explain_difference(reports)
    columns = {"": [TableCell(str(name), is_code=True) for name in reports]}
    kinds = [", ".join(dict.fromkeys(f.kind for f in r.findings)) for r in reports.values()]
    if any(kinds):
        columns["findings"] = [TableCell(text, is_costly=bool(text)) for text in kinds]
    columns |= counter_columns([report.counters for report in reports.values()], first=counter)
    legend = f"{LEGEND} Any work that torch does is left out."
    table = Table(title="Counted in the simulator", reading=reading, columns=columns, legend=legend)
    drawn = {str(n): draw(r, picture, **options).forms() for n, r in reports.items() if picture}
    return SideBySide(table, drawn)
