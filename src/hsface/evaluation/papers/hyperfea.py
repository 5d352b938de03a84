"""The HyperFEA paper's own rows of Tables 1 to 3, its confusion matrices, and its metrics by layer."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from hsface.evaluation.findings import Chart, Confusion, Findings, Table, percent
from hsface.evaluation.protocols import Protocol
from hsface.evaluation.result import Result
from hsface.evaluation.run import Bench
from hsface.face.regions import SUBSETS
from hsface.methods.hyperfea import HyperFea

_NOBODY = "(failed)"
_LEAST_UWA_PEOPLE = 70  # the paper counts 79, and published copies differ
# For all, upper and forehead regions.
_PAPER = {
    "top5_euclidean": (0.93, 0.93, 0.66),
    "top5_cosine": (0.80, 0.80, 0.60),
    "top3_euclidean": (0.80, 0.73, 0.60),
    "top3_cosine": (0.80, 0.73, 0.60),
    "rank1": (0.93, 0.8667, 0.40),
    "compression": (0.999933, 0.999963, 0.999981),
}


def reproduce(bench: Bench, layout: str, face: str) -> Findings:
    is_uwa = layout == "uwa" and len({capture.person for capture in bench.captures}) >= _LEAST_UWA_PEOPLE
    bench = _papers_protocol(bench, layout)
    method = HyperFea().with_settings({"face": face})
    extracted = bench.extract(method)
    results = {
        subset: bench.score(method.with_settings({"visible": subset}), extracted) for subset in SUBSETS
    }
    figures = {subset: _figures(result, SUBSETS[subset]) for subset, result in results.items()}
    if is_uwa:
        for index, own in enumerate(figures.values()):
            own["paper"] = {key: values[index] for key, values in _PAPER.items()}

    def line(label: str, key: str, digits: int = 1) -> list[str]:
        def cell(own: dict[str, Any]) -> str:
            return f"{100 * own[key]:.{digits}f}" + (
                f" (paper {100 * own['paper'][key]:g})" if is_uwa else ""
            )

        return [label, *map(cell, figures.values())]

    header = ["", *(f"{subset} ({count} regions)" for subset, count in SUBSETS.items())]
    tops = [
        line(f"Top-{k}, {kernel}", f"top{k}_{kernel}") for k in (5, 3) for kernel in ("euclidean", "cosine")
    ]
    sizes = [
        [label, *(str(own[key]) for own in figures.values())]
        for label, key in (("Spectra kept", "features"), ("Bands", "bands"))
    ]
    by_layer = [
        [
            subset,
            layer,
            str(scores["probes"]),
            *(percent(scores[key]) for key in ("precision", "recall", "f1")),
        ]
        for subset, own in figures.items()
        for layer, scores in own["layers"].items()
    ]
    tables = [
        Table(f"Table 1, %: {len(results['all'].probes)} probes, {bench.protocol}", header, tops),
        Table(
            "Tables 2 and 3",
            header,
            [line("Rank-1, %", "rank1"), *sizes, line("Compression, %", "compression", 4)],
        ),
        Table("By layer, %", ["Regions", "Layer", "Probes", "Precision", "Recall", "F1"], by_layer),
    ]
    charts: list[Chart | Confusion] = [_confusion(subset, result) for subset, result in results.items()]
    record = {"experiment": "hyperfea", "papers_dataset": "UWA-HSFD" if is_uwa else None, **figures}
    return Findings("HyperFEA + AP-SVM: the paper's experiments", [record], tables, charts, [results["all"]])


def _papers_protocol(bench: Bench, layout: str) -> Bench:
    """UWA's first two sessions against its third; elsewhere, each person's first two captures against the rest."""
    if layout == "uwa":
        captures = [capture for capture in bench.captures if capture.visit in ("1", "2", "3")]
        sessions = len({capture.visit for capture in captures})
        return replace(bench, captures=captures, protocol=Protocol("visit", max(sessions - 1, 1)))
    most = max(Counter(capture.person for capture in bench.captures).values())
    return replace(bench, protocol=Protocol("first", 2 if most > 2 else 1))


def _figures(result: Result, n_regions: int) -> dict[str, Any]:
    truth, final = _truth_and_answers(result)
    details = [attempt.answer.details for attempt in result.probes]
    item = next(item for item in result.extracted if item.template)
    n_bands = item.unwrap()["spectra"].shape[2]
    third = np.array([own.get("layer") == 3 for own in details])
    answers = {
        "1, most votes": [own["candidates"][0]["name"] if own else _NOBODY for own in details],
        "2, euclidean": [own.get("top_euclidean", [_NOBODY])[0] for own in details],
        "2, cosine": [own.get("top_cosine", [_NOBODY])[0] for own in details],
    }
    layers = {layer: _scores(truth, np.array(names)) for layer, names in answers.items()}
    return {
        "rank1": result.rank1[0],
        **{
            f"top{k}_{kernel}": float(
                np.mean(
                    [
                        name in own.get(f"top_{kernel}", [])[:k]
                        for name, own in zip(truth, details, strict=True)
                    ]
                )
            )
            for k in (3, 5)
            for kernel in ("euclidean", "cosine")
        },
        "features": 2 * n_regions,
        "bands": n_bands,
        "compression": 1 - 2 * n_regions * n_bands / item.n_values,
        "layers": layers
        | {"3, where reached": _scores(truth[third], final[third]), "whole tree": _scores(truth, final)},
    }


def _truth_and_answers(result: Result) -> tuple[np.ndarray, np.ndarray]:
    answers = [
        attempt.answer.candidates[0].name if attempt.answer.candidates else _NOBODY
        for attempt in result.probes
    ]
    return np.array(result.people)[result.truth], np.array(answers)


def _scores(truth: np.ndarray, answers: np.ndarray) -> dict[str, Any]:
    """Averaged over people by their number of probes, so that recall equals accuracy, as in the paper."""
    if not len(truth):
        return {"probes": 0, "precision": None, "recall": None, "f1": None}
    precision, recall, f1, _ = precision_recall_fscore_support(
        truth, answers, average="weighted", zero_division=0
    )
    return {"probes": len(truth), "precision": float(precision), "recall": float(recall), "f1": float(f1)}


def _confusion(subset: str, result: Result) -> Confusion:
    truth, answers = _truth_and_answers(result)
    labels = [name for name in (*result.people, _NOBODY) if name in truth or name in answers]
    return Confusion(
        f"confusion-{subset}", f"Regions: {subset}", labels, confusion_matrix(truth, answers, labels=labels)
    )
