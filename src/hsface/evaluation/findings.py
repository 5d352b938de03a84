"""What an experiment has to show, as plain tables and curves. The terminal and the report both draw from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from hsface.evaluation.result import FARS, FPIRS, Result


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""


@dataclass(frozen=True, eq=False)
class Chart:
    """Named series of (x, y). `name` is the file's; "det" has both axes in normal deviates."""

    name: str
    title: str
    x_label: str
    y_label: str
    series: Mapping[str, tuple[Sequence[Any] | np.ndarray, Sequence[float] | np.ndarray]]
    kind: Literal["lines", "roc", "det", "bars"] = "lines"


@dataclass(frozen=True, eq=False)
class Confusion:
    name: str
    title: str
    labels: list[str]
    counts: np.ndarray


@dataclass(frozen=True, eq=False)
class Findings:
    """`records` are the figures for programs, one JSON object each. `results` are the runs behind them."""

    title: str
    records: list[dict[str, Any]]
    tables: list[Table]
    charts: list[Chart | Confusion] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)


def percent(rate: float | None, spread: float = 0.0) -> str:
    if rate is None:
        return "too few"
    return f"{100 * rate:.1f}" + (f" ± {100 * spread:.1f}" if spread else "")


def method_label(summary: dict[str, Any]) -> str:
    """The method's name, with its face network if it can have one."""
    if "embedder" not in summary["settings"]:
        return str(summary["method"])
    return f"{summary['method']} ({Path(summary['settings']['embedder'] or 'no network').name})"


def comparison(results: list[Result]) -> Findings:
    """Methods side by side."""
    summaries = [result.summary for result in results]
    first = summaries[0]
    tables = [
        Table(
            f"Identification, %: {first['people']} people, {first['probes']} probes, {results[0].protocol}",
            ["Method", "Rank-1", "95 % interval", "Rank-5", "Not acquired", "ms a capture", "Template kB"],
            [
                [
                    method_label(s),
                    percent(s["rank1"], s["rank1_std"]),
                    _interval(s["rank1_interval"]),
                    percent(s["rank5"]),
                    str(len(s["failures"])),
                    f"{1000 * s['seconds_per_capture']:.0f}",
                    f"{s['template_bytes'] / 1000:.1f}",
                ]
                for s in summaries
            ],
        ),
        Table(
            f"Verification and matches, %. Matches are at the threshold for {100 * first['fmr']:g} % false matches",
            [
                "Method",
                "EER",
                "95 % interval",
                *(f"TAR at FAR {100 * far:g}" for far in FARS),
                "Right match",
                "Wrong match",
            ],
            [
                [
                    s["method"],
                    _error(s["eer"], s["probes"]),
                    _interval(s["eer_interval"]),
                    *map(percent, s["tar_at_far"].values()),
                    percent(s["match_rate"]),
                    _error(s["wrong_match_rate"], s["probes"]),
                ]
                for s in summaries
            ],
            '"< x": no error was seen, and one would be x. "too few": the sample cannot resolve that rate.',
        ),
    ]
    if first["strangers"]:
        header = ["Method", "Matched", *(f"FNIR at FPIR {100 * fpir:g}" for fpir in FPIRS)]
        rows = [
            [
                s["method"],
                _error(s["stranger_match_rate"], s["strangers"]),
                *(_error(r, s["probes"]) for r in s["fnir_at_fpir"].values()),
            ]
            for s in summaries
        ]
        tables.append(Table(f"Strangers, %: {first['strangers']} captures", header, rows))
    return Findings("Methods compared", summaries, tables, _curves(results), results)


def _curves(results: list[Result]) -> list[Chart | Confusion]:
    cmc = {r.method.name: (np.arange(1, len(r.cmc[:20]) + 1), 100 * r.cmc[:20]) for r in results}
    rates = {r.method.name: r.error_rates for r in results if r.error_rates is not None}
    return [
        Chart("cmc", "Cumulative match", "Rank", "Identified, %", cmc),
        Chart(
            "roc",
            "ROC",
            "False accepts, %",
            "True accepts, %",
            {n: (100 * a, 100 - 100 * r) for n, (a, r) in rates.items()},
            "roc",
        ),
        Chart(
            "det",
            "DET",
            "False accepts, %",
            "False rejects, %",
            {n: (100 * a, 100 * r) for n, (a, r) in rates.items()},
            "det",
        ),
    ]


def _error(rate: float | None, sample: int) -> str:
    return f"< {100 / sample:.2g}" if rate == 0 else percent(rate)


def _interval(ends: list[float] | None) -> str:
    return " to ".join(map(percent, ends)) if ends else percent(None)
