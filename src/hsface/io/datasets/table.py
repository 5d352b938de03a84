"""The rows of a CSV file as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from hsface.errors import HsfaceError
from hsface.files import from_text
from hsface.io.datasets.dataset import plain_heading

# For each column, the headings that it may have. If a file has several of them, the earliest here counts.
Headings = Mapping[str, Sequence[str]]

_MAX_BYTES = 2**28
_MAX_TITLE_ROWS = 50


def read_rows(
    path: Path, known: Headings, required: set[str], kind: str
) -> Iterator[tuple[int, dict[str, str], dict[str, str]]]:
    """For each row that is not empty: its line number, the cells of our columns, and all cells by heading."""
    if path.stat().st_size > _MAX_BYTES:
        raise HsfaceError(f"is over the limit of {_MAX_BYTES:,} bytes for {kind}")
    try:
        lines = io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
    except UnicodeDecodeError:
        raise HsfaceError('is not UTF-8 text: save it as "CSV UTF-8"') from None
    start, delimiter, headings = _find_headings(lines, known, required, kind)
    columns = _columns(headings, known)
    reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    for raw_cells in reader:
        cells = [_plain(cell) for cell in raw_cells]
        line = start + 1 + reader.line_num
        if any(cells[len(headings) :]):
            raise HsfaceError(
                f"line {line} has more cells than headings: quote cells that hold {delimiter!r}"
            )
        row = {column: cells[index] if index < len(cells) else "" for column, index in columns.items()}
        if any("\n" in cell for cell in row.values()):
            raise HsfaceError(f"a cell that ends on line {line} holds a line break: is a quote left open?")
        is_comment = bool(cells) and cells[0].startswith("#") and not any(cells[1:])
        if any(row.values()) and not is_comment and cells != headings:
            padded = cells + [""] * len(headings)
            labels = {heading: cell for heading, cell in zip(headings, padded, strict=False) if heading}
            yield line, row, labels


def _plain(cell: str) -> str:
    """Without padding, no-break spaces, or the ="007" and the ' that keep a cell text in a spreadsheet."""
    return from_text(re.sub(r'^="(.*)"$', r"\1", cell.replace("\xa0", " ").replace("\0", "").strip()))


def _find_headings(
    lines: list[str], known: Headings, required: set[str], kind: str
) -> tuple[int, str, list[str]]:
    """The first row that names the required columns. It also shows the delimiter, and skips any title."""
    for index, line in enumerate(lines[:_MAX_TITLE_ROWS]):
        for delimiter in ",;\t|":
            (row,) = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
            cells = [cell.strip() for cell in row]
            if required <= _columns(cells, known).keys():
                return index, delimiter, cells
    names = " and ".join(known[column][0] for column in sorted(required))
    raise HsfaceError(f"is not {kind}: it needs UTF-8 text with the column headings {names}")


def _columns(headings: list[str], known: Headings) -> dict[str, int]:
    plain = [plain_heading(heading) for heading in headings]
    columns = {}
    for column, names in known.items():
        if found := [plain.index(name) for name in names if name in plain]:
            columns[column] = found[0]
    return columns
