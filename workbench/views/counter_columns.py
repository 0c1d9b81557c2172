"""The counters that tables show, each with its heading and when it counts as costly."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter

from workbench.analysis.counters import Counters
from workbench.views.tables import TableCell

LEGEND = "▲ marks waste. Instructions and requests are counted once for each warp."
_LEAST_LANES = 20
_LEAST_EFFICIENCY = 0.6
_MOST_ATOMICS = 32


@dataclass(frozen=True)
class Column:
    """`counter` is blank where it is 0. `detail` follows its value, which has the format `form`."""

    heading: str
    counter: str
    is_costly: Callable[[Counters], bool] = lambda _: False
    detail: Callable[[Counters], str] = lambda _: ""
    form: str = ",.0f"

    def cells(self, rows: Sequence[Counters | None]) -> list[TableCell]:
        values = [getattr(row, self.counter) if row else 0 for row in rows]
        # A bar says nothing where all are equal.
        scale = 1 / max(values) if len(set(filter(None, values))) > 1 else 0
        return [
            TableCell(f"{value:{self.form}}{self.detail(row)}", value * scale, self.is_costly(row))
            if row and value
            else TableCell()
            for row, value in zip(rows, values, strict=True)
        ]


def _sectors(kind: str, heading: str) -> Column:
    efficiency, sectors, requests = (
        attrgetter(f"global_{kind}_{name}") for name in ("efficiency", "sectors", "requests")
    )

    def is_costly(row: Counters) -> bool:
        """One sector is the least that a request can take, however little of it is used."""
        return efficiency(row) < _LEAST_EFFICIENCY and sectors(row) > 2 * requests(row)

    return Column(heading, f"global_{kind}_sectors", is_costly, lambda c: f" ({efficiency(c):.0%})")


COLUMNS = (
    Column("instructions", "instructions"),
    Column(
        "lanes active",
        "active_lanes_per_instruction",
        lambda counters: counters.active_lanes_per_instruction < _LEAST_LANES,
    ),
    Column("divergent branches", "divergent_branches"),
    Column("tensor flops", "tensor_flops"),
    Column("load requests", "global_load_requests"),
    _sectors("load", "sectors loaded (used)"),
    _sectors("store", "sectors stored (used)"),
    Column("shared loads", "shared_load_requests"),
    Column("bank conflicts", "shared_bank_conflicts", lambda _: True),
    Column("barriers", "barriers"),
    Column(
        "atomics on one address",
        "most_atomics_on_one_address",
        lambda counters: counters.most_atomics_on_one_address > _MOST_ATOMICS,
    ),
)

# Shown only when asked for, since the columns of sectors have them in brackets.
EFFICIENCIES = tuple(
    Column(f"{kind} efficiency", f"global_{kind}_efficiency", form=".0%")
    for kind in ("load", "store")
)


def counter_columns(rows: Sequence[Counters | None], first: str = "") -> dict[str, list[TableCell]]:
    """Those that are not all blank. The counter `first` leads, then those that mark waste."""
    cells = {column: column.cells(rows) for column in COLUMNS}
    shown = [column for column in COLUMNS if any(cell.text for cell in cells[column])]
    shown.sort(key=lambda c: (c.counter != first, not any(cell.is_costly for cell in cells[c])))
    return {column.heading: cells[column] for column in shown}
