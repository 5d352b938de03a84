"""Figures 3 and 4 of the FSBEMD paper, on uncropped images, with undecomposed pixels as the control."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any, get_args

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict

from hsface.classifiers.nearest import People
from hsface.errors import HsfaceError
from hsface.evaluation.protocols import Protocol, Split
from hsface.evaluation.result import Experiment
from hsface.evaluation.run import Bench
from hsface.methods.fsbemd import SHAPE, Fsbemd, Measure, ModeMeasure, person_values
from hsface.threads import one_thread

_MEASURES: tuple[Measure, ...] = get_args(Measure)
_DECISIONS = ("best", "lda_loo", "lda_10fold")
# The paper prints its 10-fold figures only in a plot.
_PAPER = {"best": (0.90, 0.83, 0.865), "lda_loo": (0.915, 0.845, 0.885)}
_PAPERS_PROBES = 5  # for each person, who has as many references


def reproduce(bench: Bench, layout: str, face: str) -> Experiment:
    counts = Counter(capture.person for capture in bench.captures)
    references = min(_PAPERS_PROBES, max(min(counts.values()) // 2, 1))
    randomly = Protocol("random", references, bench.protocol.repeats, seed=bench.protocol.seed)
    bench = replace(bench, protocol=Protocol("first", references))
    method = Fsbemd().with_settings({"face": "cropped" if face == "only" else face})
    result = bench.run(method)
    if result.failures or result.duplicates:
        problem = result.failures[0]["error"] if result.failures else f"{result.duplicates[0]} are the same"
        raise HsfaceError(f"this experiment needs every capture, once: {problem}")
    is_orl = (
        layout == "orl"
        and [*counts.values()] == [10] * 40
        and {item.n_values for item in result.extracted} == {np.prod(SHAPE)}
    )

    modes = np.array([item.unwrap()["modes"] for item in result.extracted])
    labels = np.unique([capture.person for capture in bench.captures], return_inverse=True)[1]
    first, draws = bench.splits[0], randomly.splits(bench.captures)
    rows = []
    with one_thread():
        for kind, stack in {"modes": modes, "pixels": modes.sum(axis=1, keepdims=True)}.items():
            for index, measure in enumerate(_MEASURES):
                values = ModeMeasure(stack, measure)(stack).astype(float)
                for decision in _DECISIONS:
                    rate_on = partial(_rate, values, labels, decision, randomly.seed)
                    row: dict[str, Any] = {"input": kind, "measure": measure, "decision": decision}
                    row["rate"] = rate_on(first)
                    if decision != "lda_10fold" and row["rate"] is not None:
                        rates = [rate_on(split) or 0 for split in draws]
                        row["random_mean"] = float(np.mean(rates))
                        row["random_std"] = float(np.std(rates, ddof=len(rates) > 1))
                    if is_orl and kind == "modes" and decision in _PAPER:
                        row["paper"] = _PAPER[decision][index]
                    rows.append(row)
                    bench.workers.progress(1)
    record = {
        "experiment": "fsbemd",
        "papers_dataset": "ORL" if is_orl else None,
        "references": references,
        "random_protocol": str(randomly),
        "rates": rows,
        "notes": _notes(face, min(Counter(labels[first.probes]).values())),
    }
    return Experiment(record, result)


def _notes(face: str, n_probes: int) -> list[str]:
    """Why these rates may be far under those of `evaluate`. `n_probes` is the least that a person has."""
    notes = ["As in the paper, LDA learns from the other probes, so its rates are not those of a gallery."]
    if n_probes < _PAPERS_PROBES:
        notes.append(
            f"The paper has {_PAPERS_PROBES} probes a person, and here a person has as few as {n_probes}. That leaves "
            f"LDA {n_probes - 1} of their own to learn from, so the LDA rows may collapse."
        )
    if face in ("only", "cropped"):
        notes.append(
            "As in the paper, the images are uncropped. hsface evaluate finds and crops each face first, so its "
            "rate on the same split can be much higher."
        )
    return notes


def _rate(values: np.ndarray, labels: np.ndarray, decision: str, seed: int, split: Split) -> float | None:
    """The share of probes classified rightly. As in the paper, LDA is cross-validated among the probes."""
    vectors = person_values(values[:, split.probes][:, :, split.gallery], People(labels[split.gallery]))
    truth = labels[split.probes]
    if decision == "best":
        return float(np.mean(vectors.argmax(axis=1) == truth))
    if len(truth) < max(2 * len(set(truth)), 10):
        return None
    ten_folds = [KFold(10, shuffle=True, random_state=seed + number) for number in range(100)]
    repeats, lda = [LeaveOneOut()] if decision == "lda_loo" else ten_folds, LinearDiscriminantAnalysis()
    return float(np.mean([cross_val_predict(lda, vectors, truth, cv=folds) == truth for folds in repeats]))
