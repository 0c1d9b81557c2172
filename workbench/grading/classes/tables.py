"""Reads a CSV file as spreadsheets really save one."""

import csv
import io
from pathlib import Path

from workbench.core.decoding import decode
from workbench.core.errors import UsageError

_MOST_BYTES = 64 << 20


def read_rows(path: Path) -> list[tuple[int, list[str]]]:
    """Those that are not empty, each with its number. The separator is found by counting."""
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path} could not be read: {error.strerror}.") from None
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")) or len(data) > _MOST_BYTES:
        raise UsageError(f"{path} is not a CSV file of a usual size. Save it as CSV.")
    text = decode(data).text.removeprefix("\ufeff")
    # Names such as "Doe, Jane" hold commas, so a tie goes to the other separators.
    try:
        separator = max(
            ";\t,", key=lambda found: sum(len(row) > 1 for _, row in _rows(text, found)[:50])
        )
        rows = _rows(text, separator, is_strict=True)
    except csv.Error as error:
        raise UsageError(
            f"{path} is not valid CSV ({error}). Is a quotation mark missing?"
        ) from None
    # Excel's own way of naming the separator.
    return [(number, row) for number, row in rows if (number, row[0]) != (1, "sep=")]


def _rows(text: str, separator: str, is_strict: bool = False) -> list[tuple[int, list[str]]]:
    lines = io.StringIO(text, newline="")
    rows = csv.reader(lines, delimiter=separator, strict=is_strict, skipinitialspace=True)
    stripped = ([cell.strip() for cell in row] for row in rows)
    return [(number, row) for number, row in enumerate(stripped, 1) if any(row)]
