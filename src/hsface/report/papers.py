"""The findings of `reproduce`: each paper's tables and figures, from its experiment's record."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hsface.evaluation.result import Experiment, Result
from hsface.face.regions import SUBSETS
from hsface.report.comparison import comparison
from hsface.report.findings import Chart, Confusion, Drawing, Estimates, Findings, RegionMap, Table, percent

_DECISIONS = {"best": "Best value", "lda_loo": "LDA, leave one out", "lda_10fold": "LDA, 100 x 10-fold"}
_INPUTS = {"modes": "FSBEMD", "pixels": "Control: pixels"}


def with_own_methods(findings: Findings, own: Sequence[Result]) -> Findings:
    """Add the user's methods. Each is tested against the paper's, and joins its table of rivals if it has one."""
    results = [findings.results[0].named("the paper's method"), *own]
    compared = comparison(results, baseline=results[0].name)
    rows = [
        [record["label"], percent(record["rank1"], record["rank1_std"])] for record in compared.records[1:]
    ]
    tables = [
        replace(table, rows=table.rows + [row + [""] * (len(table.header) - 2) for row in rows])
        if table.name == "table2"
        else table
        for table in findings.tables
    ]
    return replace(
        findings,
        records=[{**findings.records[0], "methods": compared.records[1:]}],
        tables=tables
        + [table for table in compared.tables if table.name in ("identification", "differences")],
        results=[*findings.results, *own],
    )


def mnf_hog_crc_findings(experiment: Experiment) -> Findings:
    record, result = experiment

    def rates(number: int) -> Table:
        rows = []
        for own in record[f"table{number}"]:
            rows.append({"Method": own["method"], "Ours": percent(own["rank1"], own["rank1_std"])})
            if "paper" in own:
                rows[-1][f"Paper, {record['papers_dataset']}"] = percent(own["paper"], own["paper_std"])
        return Table.of(f"table{number}", f"Table {number}, rank-1 %: {result.protocol}", rows)

    curves = record["voting_curves"]
    by_count = [[str(n), *map(percent, own)] for n, own in enumerate(zip(*curves.values(), strict=True), 1)]
    note = "In full voting every band in use votes, which with ten is the paper's 1 to 10."
    voting = Table("voting", "Figures 6 and 7, rank-1 %", ["MNF bands", *curves], by_count, note)
    series = {label: (np.arange(1, len(own) + 1), 100 * np.array(own)) for label, own in curves.items()}
    chart = Chart("voting", "Voting (Figures 6 and 7)", "MNF bands", "Rank-1, %", series)
    title = "MNF + HOG + CRC: the paper's experiments"
    return Findings(title, [record], [rates(2), rates(3), voting], [chart], [result])


def hyperfea_findings(experiment: Experiment) -> Findings:
    record, result = experiment
    subsets = {subset: record[subset] for subset in SUBSETS}
    regions, factors = record["regions"], record["compression_factors"]

    def rates(label: str, key: str, digits: int = 1) -> list[str]:
        cells = [label]
        for own in subsets.values():
            paper = f" (paper {100 * own['paper'][key]:g})" if "paper" in own else ""
            cells.append(f"{100 * own[key]:.{digits}f}{paper}")
        return cells

    header = ["", *(f"{subset} ({count} regions)" for subset, count in SUBSETS.items())]
    tops = [rates(f"Top-{k}, {kind}", f"top{k}_{kind}") for k in (5, 3) for kind in ("euclidean", "cosine")]
    sizes = [
        rates("Rank-1, %", "rank1"),
        ["Spectra kept", *(str(own["features"]) for own in subsets.values())],
        ["Bands", *(str(own["bands"]) for own in subsets.values())],
        rates("Compression, %", "compression", 4),
    ]
    by_layer = [
        [subset, layer, str(scores["probes"]), *(percent(scores[k]) for k in ("precision", "recall", "f1"))]
        for subset, own in subsets.items()
        for layer, scores in own["layers"].items()
    ]
    tables = [
        Table("table1", f"Table 1, %: {len(result.probes)} probes, {result.protocol}", header, tops),
        Table("tables2-3", "Tables 2 and 3", header, sizes),
        Table("layers", "By layer, %", ["Regions", "Layer", "Probes", "Precision", "Recall", "F1"], by_layer),
        Table(
            "regions",
            "Figure 4: the regions",
            ["Region", "Slant, degrees", "Quality", "Rank-1 alone, %"],
            [[own["name"], f"{own['slant']:.0f}", own["quality"], percent(own["rank1"])] for own in regions],
            "Quality goes by how squarely a region faces the camera. The limits are ours.",
        ),
        Table(
            "compression",
            "Figure 15: compression factor, with HyperFEA's as one",
            ["Template", "Factor"],
            [[name, f"{factor:.3g}"] for name, factor in factors.items()],
            "The rivals are the paper's references, with the template sizes of its Table 2.",
        ),
    ]
    outlines, grades = [np.array(own["outline"]) for own in regions], [own["quality"] for own in regions]
    charts: list[Drawing] = [
        RegionMap("regions", "The regions' quality (Figure 4)", outlines, grades, SUBSETS),
        Estimates(
            "compression",
            "Compression (Figure 15)",
            "Factor, with HyperFEA's as one",
            {name: (factor, None) for name, factor in factors.items()},
            is_log=True,
        ),
    ]
    for subset, own in subsets.items():
        labels, matrix = own["confusion"]["labels"], np.array(own["confusion"]["counts"])
        charts.append(Confusion(f"confusion-{subset}", f"Regions: {subset}", labels, matrix))
    return Findings("HyperFEA + AP-SVM: the paper's experiments", [record], tables, charts, [result])


def fsbemd_findings(experiment: Experiment) -> Findings:
    record, result = experiment
    measures = list(dict.fromkeys(row["measure"] for row in record["rates"]))
    fixed, drawn = [], []
    charts: list[Drawing] = []
    for decision, title in _DECISIONS.items():
        by_input = {
            label: [row for row in record["rates"] if (row["decision"], row["input"]) == (decision, kind)]
            for kind, label in _INPUTS.items()
        }
        papers = [row["paper"] for row in by_input["FSBEMD"] if "paper" in row]
        series = {"Paper": papers} if papers else {}
        series |= {label: [row["rate"] for row in rows] for label, rows in by_input.items()}
        fixed += [[title, label, *map(percent, rates)] for label, rates in series.items()]
        drawn += [
            [title, label, *(percent(row["random_mean"], row["random_std"]) for row in rows)]
            for label, rows in by_input.items()
            if "random_mean" in rows[0]
        ]
        if None not in series["FSBEMD"]:
            bars = {label: (measures, 100 * np.array(rates)) for label, rates in series.items()}
            charts.append(Chart(decision.replace("_", "-"), title, "", "Classified rightly, %", bars, "bars"))
    header = ["Decision", "", *measures]
    note = " ".join(record["notes"])
    tables = [
        Table("figures3-4", f"Figures 3 and 4, %: {result.protocol}", header, fixed, note),
        Table("other-references", f"Other references, %: {record['random_protocol']}", header, drawn),
    ]
    return Findings("FSBEMD: the paper's experiments", [record], tables, charts, [result])
