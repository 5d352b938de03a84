"""What an experiment has to show, as plain tables and charts. The terminal, a notebook and the report draw from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np

from hsface.evaluation.result import Result

Record = dict[str, Any]


@dataclass(frozen=True)
class Table:
    """`name` is that of its files."""

    name: str
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""

    @classmethod
    def of(cls, name: str, title: str, rows: Sequence[Mapping[str, str]], note: str = "") -> Self:
        """From one row or more, which each map the same headings to their cells."""
        return cls(name, title, list(rows[0]), [list(row.values()) for row in rows], note)


@dataclass(frozen=True, eq=False)
class Chart:
    """Named series of (x, y). "det" has both axes in normal deviates, and "histogram" has its bins' edges as x."""

    name: str
    title: str
    x_label: str
    y_label: str
    series: Mapping[str, tuple[Sequence[Any] | np.ndarray, Sequence[float] | np.ndarray]]
    kind: Literal["lines", "cmc", "roc", "det", "errors", "histogram", "bars"] = "lines"


@dataclass(frozen=True, eq=False)
class Estimates:
    """For each label, a value and its interval."""

    name: str
    title: str
    x_label: str
    values: Mapping[str, tuple[float, Sequence[float] | None]]
    is_log: bool = False


@dataclass(frozen=True, eq=False)
class Confusion:
    name: str
    title: str
    labels: list[str]
    counts: np.ndarray


@dataclass(frozen=True, eq=False)
class RegionMap:
    """One face a panel. `panels` says how many regions show their grade ("good", "mid" or "poor") in each."""

    name: str
    title: str
    outlines: list[np.ndarray]
    grades: list[str]
    panels: Mapping[str, int]


Drawing = Chart | Estimates | Confusion | RegionMap


@dataclass(frozen=True, eq=False)
class Findings:
    """`records` are the figures for programs, one JSON object each. `results` are the runs behind them."""

    title: str
    records: list[Record]
    tables: list[Table]
    charts: list[Drawing] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    conclusion: str = ""


def percent(rate: float | None, spread: float = 0.0) -> str:
    if rate is None:
        return "too few"
    return f"{100 * rate:.1f}" + (f" ± {100 * spread:.1f}" if spread else "")


def with_interval(
    value: float | None, ends: Sequence[float] | None = None, scale: float = 100, digits: int = 1
) -> str:
    """Such as "91.2 (85.0 to 96.1)". Empty if there is no value."""
    if value is None:
        return ""
    numbers = [f"{scale * number:z.{digits}f}" for number in (value, *(ends or ()))]
    return "{} ({} to {})".format(*numbers) if ends else numbers[0]


def rate_cell(record: Record, key: str, part: str | None = None) -> str:
    """A record's rate, with its interval if it has one. `part` picks one of a mapping of rates."""
    value, ends = record[key], record.get(f"{key}_interval")
    if part is not None:
        value, ends = value.get(part), ends and ends.get(part)
    return with_interval(value, ends)
