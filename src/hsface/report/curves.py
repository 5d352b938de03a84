"""The plots of a comparison of methods. Each function takes the results by their labels."""

import numpy as np

from hsface.evaluation.figures import attack_curve
from hsface.evaluation.result import Result
from hsface.report.findings import Chart, Drawing, Estimates, percent

_N_BINS = 40


def recognition_curves(results: dict[str, Result]) -> list[Drawing]:
    cmc, roc, det = {}, {}, {}
    for label, result in results.items():
        identified = np.array(result.summary["cmc"])
        cmc[label] = np.arange(1, len(identified) + 1), 100 * identified
        if result.pairs:
            # The FNMR leaves the failures out, so the legend gives them.
            enrol, acquire = result.summary["failure_to_enrol"], result.summary["failure_to_acquire"]
            legend = f"{label}: FTE {percent(enrol)}, FTA {percent(acquire)} %" if enrol or acquire else label
            fmr, fnmr = result.pairs.error_rates
            roc[legend] = 100 * fmr, 100 - 100 * fnmr
            # A DET plot has no place for a rate of zero.
            det[f"{legend} (no errors to draw)" if result.summary["eer"] == 0 else legend] = (
                100 * fmr,
                100 * fnmr,
            )
    return [
        Chart("cmc", "Cumulative match", "Rank", "Identified, %", cmc, "cmc"),
        Chart("roc", "ROC", "False match rate (FMR), %", "1 - FNMR, %", roc, "roc"),
        Chart("det", "DET", "False match rate (FMR), %", "False non-match rate (FNMR), %", det, "det"),
    ]


def estimates(results: dict[str, Result]) -> list[Drawing]:
    charts: list[Drawing] = []
    for key, title in {"rank1": "Rank-1", "eer": "EER"}.items():
        values = {
            label: (100 * result.summary[key], [100 * end for end in result.summary[f"{key}_interval"]])
            for label, result in results.items()
            if result.summary[key] is not None
        }
        if values:
            charts.append(Estimates(key, f"{title}, with 95 % intervals", f"{title}, %", values))
    return charts


def histograms(results: dict[str, Result], stems: list[str]) -> list[Drawing]:
    charts: list[Drawing] = []
    for (label, result), stem in zip(results.items(), stems, strict=True):
        if result.pairs:
            sides = {"Genuine": result.pairs.genuine, "Impostor": result.pairs.impostor}
            edges = np.histogram_bin_edges(np.concatenate(list(sides.values())), _N_BINS)
            series = {
                side: (edges, 100 * np.histogram(own, edges)[0] / len(own)) for side, own in sides.items()
            }
            title = f"Scores of {label}"
            charts.append(Chart(f"scores-{stem}", title, "Score", "Comparisons, %", series, "histogram"))
    return charts


def attack_curves(results: dict[str, Result]) -> list[Drawing]:
    """The skin check is the same for every method, so the first that has a curve stands for all."""
    for label, result in results.items():
        live = result.probes + result.strangers
        curves = {kind: attack_curve(live, own) for kind, own in result.attacks.items()}
        if series := {kind: (100 * rates[0], 100 * rates[1]) for kind, rates in curves.items() if rates}:
            axes = ("Attacks passed (APCER), %", "Live faces refused (BPCER), %")
            return [Chart("attacks", f"Skin check with {label}", *axes, series, "errors")]
    return []
