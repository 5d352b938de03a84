"""The findings of `bands`."""

from typing import Any

from hsface.errors import Problem
from hsface.evaluation.labels import labels_of
from hsface.evaluation.result import Experiment
from hsface.report.findings import (
    Chart,
    Drawing,
    Estimates,
    Findings,
    Record,
    Table,
    percent,
    rate_cell,
    with_interval,
)
from hsface.skin.bands import MIN_BANDS
from hsface.skin.judge import WEAK_BANDS

_SEPARATION = "d' is the separation of genuine and impostor scores, in standard deviations."


def importance_findings(experiment: Experiment) -> Findings:
    record, result = experiment
    (label,) = labels_of([result.row])
    axis = "Wavelength, nm" if record["bands"][0]["nm"] else "Band"
    by_band = {row["nm"] or int(row["band"]): row for row in record["bands"]}
    by_subset = {row["subset"]: row for row in record["subsets"]}
    kinds = list(by_subset["all"]["apcer"])

    def cells(row: Record) -> dict[str, str]:
        return {"Rank-1, %": percent(row["rank1"], row["rank1_std"]), "d'": _d_prime(row, "separation")}

    def skin_errors(row: Record) -> dict[str, str]:
        passed = {f"APCER, {kind}": rate_cell(row, "apcer", kind) for kind in kinds}
        return {**passed, "BPCER": rate_cell(row, "bpcer"), "BPNRR": rate_cell(row, "bpnrr")} if kinds else {}

    of_bands = [{axis: f"{place:g}", **cells(row)} for place, row in by_band.items()]
    of_subsets = [{"Subset": name, **cells(row), **skin_errors(row)} for name, row in by_subset.items()]
    tables = [
        Table.of("by-band", f"{label} with one band", of_bands),
        Table.of("by-subset", f"{label} with a subset", of_subsets, Problem(_SEPARATION, "bands_one_by_one")),
    ]

    def series(rows: dict[Any, Record], key: str, scale: float) -> dict[str, Any]:
        return {label: (list(rows), [scale * (row[key] or 0) for row in rows.values()])}

    alone, subsets = "One band alone", "Subsets of the bands"
    separations = {name: (row["separation"] or 0, None) for name, row in by_subset.items()}
    charts: list[Drawing] = [
        Chart("by-band", alone, axis, "Rank-1, %", series(by_band, "rank1", 100)),
        Chart("separation-by-band", alone, axis, "Separation, d'", series(by_band, "separation", 1)),
        Chart("by-subset", subsets, "", "Rank-1, %", series(by_subset, "rank1", 100), "bars"),
        Estimates("separation-by-subset", subsets, "Separation, d'", separations),
    ]
    return Findings("Band importance", [record], tables, charts, [result])


def selection_findings(experiment: Experiment) -> Findings:
    record, result = experiment
    (label,) = labels_of([result.row])
    sets = {f"random, mean of {s['runs']}" if s["set"] == "random" else s["set"]: s for s in record["sets"]}
    people = f"{len(record['measured_on'])} other people"
    rows = [
        {
            "Bands": name,
            "d'": _d_prime(row, "separation") or "no face",
            "Lead of the selected": _d_prime(row, "lead"),
            "Rank-1, %": rate_cell(row, "rank1"),
            "EER, %": rate_cell(row, "eer"),
            "Right match, %": rate_cell(row, "match_rate"),
        }
        for name, row in sets.items()
    ]
    note = f"{_SEPARATION} {_verdict(sets['evenly spread'])}{_skin_note(record)}"
    tables = [
        _selected(record),
        Table.of("band-sets", f"{label} on {people}, with 95 % intervals", rows, note),
    ]
    if kinds := list(sets["selected"]["apcer"]):
        title = f"Attacks passed (APCER), and live faces refused (BPCER) or unchecked (BPNRR), on {people}, %"
        cells = [
            [
                name,
                *(rate_cell(row, "apcer", k) for k in kinds),
                rate_cell(row, "bpcer"),
                rate_cell(row, "bpnrr"),
            ]
            for name, row in sets.items()
        ]
        unused = f"The skin check was off, or had under {MIN_BANDS} bands: attacks played no part."
        note = "" if record["chosen_by_attacks"] else unused
        tables.append(Table("band-sets-attacks", title, ["Bands", *kinds, "BPCER", "BPNRR"], cells, note))
    values = {
        name: (row["separation"], row["separation_interval"])
        for name, row in sets.items()
        if row["separation"] is not None
    }
    chart = Estimates("band-sets", f"{len(record['selected'])} bands, on {people}", "Separation, d'", values)
    return Findings("Band selection", [record], tables, [chart], [result])


def _d_prime(row: Record, key: str) -> str:
    return with_interval(row[key], row.get(f"{key}_interval"), scale=1, digits=2)


def _selected(record: Record) -> Table:
    rows = [
        {
            "Set": own["set"],
            "Bands": ",".join(map(str, own["bands"])),
            "Wavelengths, nm": ", ".join(f"{value:g}" for value in own["wavelengths"] or ()) or "unknown",
        }
        for own in record["sets"][:2]
    ]
    goal = "separation and attacks refused" if record["chosen_by_attacks"] else "separation"
    width = f", {record['width']:g} nm wide," if record["width"] else ","
    title = f"{len(record['selected'])} band(s){width} chosen for {goal} on {len(record['chosen_on'])} people"
    return Table.of("selected", title, rows)


def _verdict(evenly_spread: Record) -> str:
    low, high = evenly_spread["lead_interval"] or (0, 0)
    if low > 0:
        return "The selected bands separate better than evenly spread ones."
    if high < 0:
        return "Evenly spread bands separate better than the selected ones."
    return "These people do not show that the selected bands separate better than evenly spread ones."


def _skin_note(record: Record) -> str:
    if len(record["selected"]) < MIN_BANDS:
        return f" With under {MIN_BANDS} bands skin cannot be checked, so a print can match."
    return f" For the skin check, {WEAK_BANDS}." if record["weak_for_skin"] else ""
