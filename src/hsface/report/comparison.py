"""Methods side by side: the findings of `evaluate`."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from hsface.errors import HsfaceError
from hsface.evaluation.differences import Difference, are_paired, differences
from hsface.evaluation.labels import labels_of
from hsface.evaluation.result import Result
from hsface.report import curves
from hsface.report.findings import Findings, Record, Table, percent, rate_cell, with_interval
from hsface.report.names import file_stems, group_tables

_log = logging.getLogger(__name__)
_IMPOSTORS = {
    "strangers": "Impostors are the strangers.",
    "left_out": "Impostors are people left out of the gallery in turn.",
    "enrolled": "Impostors are the other enrolled people, since too few are there to leave one out.",
}
_HEADINGS = {
    "rank1": "Rank-1",
    "eer": "EER",
    "match_rate": "Right match",
    "wrong_match_rate": "Wrong match",
    "stranger_match_rate": "FPIR",
    "attack_match_rate": "IAPAR",
    "bpcer": "BPCER",
    "bpnrr": "BPNRR",
}


def as_results(
    given: object, expected: str = "what hsface.evaluate returns: a result, or a list"
) -> list[Result]:
    results: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
    if not results or not all(isinstance(result, Result) for result in results):
        raise HsfaceError(f"expected {expected}, got a value of type {type(given).__name__}")
    return results


def comparison(results: Sequence[Result], by: Sequence[str] = (), baseline: str | None = None) -> Findings:
    """`by` names the columns by which the figures are also given, and `baseline` the row to test the others against."""
    rows, groups = [result.row for result in results], group_tables(by)
    by_label = dict(zip(labels_of(rows), results, strict=True))
    tested = differences(results, baseline) if are_paired(results) else []
    if baseline is not None and not tested:
        _log.warning("nothing is tested against %s: that takes other results on the same probes", baseline)
    records = [
        {
            **result.summary,
            "label": label,
            "differences": [asdict(one) for one in tested if one.method == label],
            "by": {column: result.by(column) for column in groups},
        }
        for label, result in by_label.items()
    ]
    # A file of skin scores alone says nothing of recognition.
    recognising = {label: result for label, result in by_label.items() if result.has_scores} or by_label
    scored = [record for record in records if record["label"] in recognising]
    tables = [
        _identification(scored, by_label),
        _verification(scored),
        _matches(scored),
        _strangers(scored),
        attacks_table(records),
        _differences(tested),
        *(_groups(records, column, name) for column, name in groups.items()),
    ]
    charts = [
        *curves.recognition_curves(recognising),
        *(curves.estimates(recognising) if len(recognising) > 1 else ()),
        *curves.histograms(by_label, file_stems(rows)),
        *curves.attack_curves(by_label),
    ]
    return Findings("Methods compared", records, list(filter(None, tables)), charts, list(results))


def _identification(records: list[Record], results: dict[str, Result]) -> Table:
    rows = [
        {
            "Method": r["label"],
            "Rank-1": percent(r["rank1"], r["rank1_std"]),
            "95 % interval": _range(r["rank1_interval"]),
            "Rank-5": percent(r["rank5"]),
            **_failures(r),
            "ms a capture": f"{1000 * r['seconds_per_capture']:.0f}" if r["seconds_per_capture"] else "",
            "Template kB": f"{r['template_bytes'] / 1000:.1f}" if r["template_bytes"] else "",
        }
        for r in records
    ]
    runs = [f"{r['people']} people, {r['probes']} probes, {results[r['label']].protocol}" for r in records]
    title, notes = f"Identification, %: {runs[0]}", []
    if len(set(runs)) > 1:
        title = "Identification, %"
        notes = [f"{r['label']}: {run}." for r, run in zip(records, runs, strict=True)]
    if any(result.attempts[0].split.training for result in results.values()):
        learners = [r["label"] for r in records if r["training_people"]]
        notes.append(f"The training people were used by {', '.join(learners) or 'no method'}.")
    notes.append(
        "FTE: people who could not be enrolled. FTA: probes that gave no score. Both count as misses."
    )
    return Table.of("identification", title, rows, " ".join(notes))


def _verification(records: list[Record]) -> Table:
    rows = [
        {
            "Method": r["label"],
            "EER": percent(r["eer"]),
            "95 % interval": _range(r["eer_interval"]),
            **_operating_points(r, "fnmr_at_fmr", "FNMR at FMR"),
            **_failures(r),
        }
        for r in records
    ]
    sources = {_IMPOSTORS[r["impostors"]] for r in records}
    notes = (
        [*sources] if len(sources) == 1 else [f"{r['label']}: {_IMPOSTORS[r['impostors']]}" for r in records]
    )
    notes.append("EER and FNMR leave out the failures to enrol (FTE) and to acquire (FTA).")
    notes.append('"too few": the sample cannot resolve that rate.')
    return Table.of("verification", "Verification, %, with 95 % intervals", rows, " ".join(notes))


def _matches(records: list[Record]) -> Table | None:
    if not (keys := _measured(records, "match_rate", "wrong_match_rate", "stranger_match_rate")):
        return None
    rows = [
        {"Method": r["label"], **{_HEADINGS[key]: rate_cell(r, key) or "no threshold" for key in keys}}
        for r in records
    ]
    rates = " or ".join(dict.fromkeys(f"{100 * r['fmr']:g}" for r in records))
    title = f"Matches at the threshold for an FPIR of {rates} %, in %, with 95 % intervals"
    note = "FPIR: strangers who match someone. A probe that is not a right match counts in the FNIR, failures too."
    return Table.of("matches", title, rows, note)


def _strangers(records: list[Record]) -> Table | None:
    if not (records := [record for record in records if record["strangers"]]):
        return None
    rows = [
        {"Method": r["label"], **_operating_points(r, "fnir_at_fpir", "FNIR at FPIR"), **_failures(r)}
        for r in records
    ]
    title = (
        f"Open-set identification, %, with 95 % intervals: {records[0]['strangers']} captures of strangers"
    )
    return Table.of("strangers", title, rows)


def attacks_table(records: list[Record]) -> Table | None:
    rows = [
        {
            "Method": r["label"],
            "Kind": kind,
            "Attacks": str(count),
            "Not acquired": str(r["attacks_not_acquired"][kind]),
            "APCER": rate_cell(r, "apcer", kind) if r["skin_check"] else "no skin check",
            "IAPAR": rate_cell(r, "attack_match_rate", kind) or "no threshold",
            "BPCER": rate_cell(r, "bpcer") if r["skin_check"] else "",
            "BPNRR": rate_cell(r, "bpnrr") if r["skin_check"] else "",
        }
        for r in records
        for kind, count in r["attacks"].items()
    ]
    note = (
        "APCER: attacks that pass as skin. IAPAR, which in identification is also called IAPIR: attacks that end "
        "as a match. BPCER: live faces taken for attacks. BPNRR: live faces whose skin could not be checked."
    )
    return Table.of("attacks", "Attacks, %, with 95 % intervals", rows, note) if rows else None


def _differences(tested: list[Difference]) -> Table | None:
    def p_value(p: float) -> str:
        return "< 0.001" if p < 0.001 else f"{p:.3f}"

    def better(one: Difference) -> str:
        higher_is_better = one.figure in ("rank1", "match_rate")
        if one.p_corrected > 0.05:
            return "not significant"
        return "A" if (one.difference > 0) == higher_is_better else "B"

    rows = [
        {
            "A": one.method,
            "B": one.other,
            "Figure": _HEADINGS[one.figure],
            "A less B": with_interval(one.difference, one.interval),
            "p": p_value(one.p),
            "Corrected p": p_value(one.p_corrected),
            "Better": better(one),
        }
        for one in tested
    ]
    title = "Paired differences, in points, with 95 % intervals"
    note = (
        f"The interval and p come from one paired t-test over people. The corrected p is Holm's, for {len(tested)} "
        "test(s), and a row is better where it is 0.05 or less."
    )
    return Table.of("differences", title, rows, note) if rows else None


def _groups(records: list[Record], column: str, name: str) -> Table:
    groups = [{**group, "label": r["label"]} for r in records for group in r["by"][column]]
    keys = _measured(groups, "rank1", "eer", "match_rate", "stranger_match_rate", "bpcer")
    if any(group["bpnrr"] for group in groups):
        keys.append("bpnrr")
    # As lists, since the user's column may have the heading of one of ours.
    header = ["Method", column, "People", "Probes", "FTA", *(_HEADINGS[key] for key in keys)]
    rows = [
        [g["label"], g["group"], str(g["people"]), str(g["probes"]), percent(g["failure_to_acquire"])]
        + [rate_cell(g, key) for key in keys]
        for g in groups
    ]
    return Table(name, f"By {column}, %, with 95 % intervals", header, rows)


def _measured(records: list[Record], *keys: str) -> list[str]:
    return [key for key in keys if any(record[key] is not None for record in records)]


def _range(ends: Sequence[float] | None) -> str:
    return " to ".join(map(percent, ends)) if ends else percent(None)


def _operating_points(record: Record, key: str, heading: str) -> dict[str, str]:
    return {
        f"{heading} {100 * float(at):g}": rate_cell(record, key, at) or percent(None) for at in record[key]
    }


def _failures(record: Record) -> dict[str, str]:
    return {"FTE": percent(record["failure_to_enrol"]), "FTA": percent(record["failure_to_acquire"])}
