"""Figures 3 and 4 of the FSBEMD paper, on uncropped pictures, with undecomposed pixels as the control."""

from collections import Counter
from dataclasses import replace
from typing import Any, get_args

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import KFold, LeaveOneOut

from hsface.classifiers.nearest import People
from hsface.errors import HsfaceError
from hsface.evaluation.findings import Chart, Confusion, Findings, Table, percent
from hsface.evaluation.protocols import Protocol, Split
from hsface.evaluation.run import Bench
from hsface.methods.fsbemd import SHAPE, Fsbemd, Measure, ModeMeasure, person_values
from hsface.workers import one_thread

_MEASURES: tuple[Measure, ...] = get_args(Measure)
_DECISIONS = {"best": "Best value", "lda_loo": "LDA, leave one out", "lda_10fold": "LDA, 100 x 10-fold"}
# The paper prints its 10-fold figures only in a picture.
_PAPER = {"best": (0.90, 0.83, 0.865), "lda_loo": (0.915, 0.845, 0.885)}
_INPUTS = {"modes": "FSBEMD", "pixels": "Control: pixels"}


def reproduce(bench: Bench, layout: str, face: str) -> Findings:
    counts = Counter(capture.person for capture in bench.captures)
    references = min(5, max(min(counts.values()) // 2, 1))
    randomly = Protocol("random", references, bench.protocol.repeats, seed=bench.protocol.seed)
    bench = replace(bench, protocol=Protocol("first", references))
    method = Fsbemd().with_settings({"face": "cropped" if face == "only" else face})
    result = bench.run(method)
    if result.failures or result.leaks:
        problem = result.failures[0]["error"] if result.failures else f"{result.duplicates[0]} are the same"
        raise HsfaceError(f"this experiment needs every capture, once: {problem}")
    is_orl = (
        layout == "orl"
        and [*counts.values()] == [10] * 40
        and {item.n_values for item in result.extracted} == {np.prod(SHAPE)}
    )

    modes = np.array([item.unwrap()["modes"] for item in result.extracted])
    labels = np.unique([capture.person for capture in bench.captures], return_inverse=True)[1]
    first, draws = bench.protocol.splits(bench.captures)[0], randomly.splits(bench.captures)
    rows = []
    with one_thread():
        for kind, stack in zip(_INPUTS, (modes, modes.sum(axis=1, keepdims=True)), strict=True):
            for index, measure in enumerate(_MEASURES):
                values = ModeMeasure(stack, measure)(stack).astype(float)
                for decision in _DECISIONS:
                    row: dict[str, Any] = {"input": kind, "measure": measure, "decision": decision}
                    row["rate"] = _rate(values, labels, first, decision, randomly.seed)
                    if decision != "lda_10fold" and row["rate"] is not None:
                        rates = [
                            _rate(values, labels, split, decision, randomly.seed) or 0 for split in draws
                        ]
                        row |= {
                            "random_mean": float(np.mean(rates)),
                            "random_std": float(np.std(rates, ddof=len(rates) > 1)),
                        }
                    if is_orl and kind == "modes" and decision in _PAPER:
                        row["paper"] = _PAPER[decision][index]
                    rows.append(row)
                    bench.workers.progress(1)
    record = {
        "experiment": "fsbemd",
        "papers_dataset": "ORL" if is_orl else None,
        "references": references,
        "rates": rows,
    }
    return Findings(
        "FSBEMD: the paper's experiments",
        [record],
        _tables(rows, bench.protocol, randomly),
        _charts(rows),
        [result],
    )


def _rate(values: np.ndarray, labels: np.ndarray, split: Split, decision: str, seed: int) -> float | None:
    """The share of probes classified rightly. As in the paper, LDA is cross-validated among the probes."""
    vectors = person_values(values[:, split.probes][:, :, split.gallery], People(labels[split.gallery]))
    truth = labels[split.probes]
    if decision == "best":
        return float(np.mean(vectors.argmax(axis=1) == truth))
    if len(truth) < max(2 * len(set(truth)), 10):
        return None
    rounds = (
        [LeaveOneOut()]
        if decision == "lda_loo"
        else [KFold(10, shuffle=True, random_state=seed + n) for n in range(100)]
    )
    right = sum(
        np.sum(
            LinearDiscriminantAnalysis().fit(vectors[train], truth[train]).predict(vectors[test])
            == truth[test]
        )
        for folds in rounds
        for train, test in folds.split(vectors)
    )
    return float(right / (len(rounds) * len(truth)))


def _series(rows: list[dict[str, Any]], decision: str) -> dict[str, list[float | None]]:
    chosen = [row for row in rows if row["decision"] == decision]
    paper = {"Paper": figures} if (figures := [row["paper"] for row in chosen if "paper" in row]) else {}
    return paper | {
        label: [row["rate"] for row in chosen if row["input"] == kind] for kind, label in _INPUTS.items()
    }


def _tables(rows: list[dict[str, Any]], first: Protocol, randomly: Protocol) -> list[Table]:
    header = ["Decision", "", *_MEASURES]
    fixed = [
        [title, label, *map(percent, rates)]
        for decision, title in _DECISIONS.items()
        for label, rates in _series(rows, decision).items()
    ]
    drawn = [
        [_DECISIONS[decision], label, *cells]
        for decision in _DECISIONS
        for kind, label in _INPUTS.items()
        if (
            cells := [
                percent(r["random_mean"], r["random_std"])
                for r in rows
                if "random_mean" in r and (r["decision"], r["input"]) == (decision, kind)
            ]
        )
    ]
    note = "As in the paper, LDA learns from the other probes, so its rates are not those of a gallery."
    return [
        Table(f"Figures 3 and 4, %: {first}", header, fixed, note),
        Table(f"Other references, %: {randomly}", header, drawn),
    ]


def _charts(rows: list[dict[str, Any]]) -> list[Chart | Confusion]:
    return [
        Chart(
            decision.replace("_", "-"),
            title,
            "",
            "Classified rightly, %",
            {
                label: (_MEASURES, [100 * (rate or 0) for rate in rates])
                for label, rates in _series(rows, decision).items()
            },
            "bars",
        )
        for decision, title in _DECISIONS.items()
        if None not in _series(rows, decision)["FSBEMD"]
    ]
