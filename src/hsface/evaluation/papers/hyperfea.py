"""The HyperFEA paper's own rows of Tables 1 to 3, and its Figures 4 and 11 to 15."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from hsface.acquisition.acquire import AcquiredFace
from hsface.classifiers.apsvm import MEAN
from hsface.evaluation.protocols import Protocol
from hsface.evaluation.result import Experiment, Result
from hsface.evaluation.run import Bench
from hsface.face import regions
from hsface.face.regions import SUBSETS
from hsface.matching.comparison import Template
from hsface.methods.hyperfea import HyperFea, mean_and_farthest

_NOBODY = "(failed)"
_MIN_UWA_PEOPLE = 70  # the paper counts 79, and published copies differ
# The paper's figures with all regions, the upper face, and the forehead.
_PAPER = {
    "top5_euclidean": (0.93, 0.93, 0.66),
    "top5_cosine": (0.80, 0.80, 0.60),
    "top3_euclidean": (0.80, 0.73, 0.60),
    "top3_cosine": (0.80, 0.73, 0.60),
    "rank1": (0.93, 0.8667, 0.40),
    "compression": (0.999933, 0.999963, 0.999981),
}
# Table 2's rivals without Sharma and others, as in Figure 15: features times bands of each template.
_RIVAL_TEMPLATE_VALUES = {
    "[28]": 5 * 31,
    "[29]": 2700 * 24,
    "[24] on UWA": 900 * 4,
    "[24] on PolyU": 1748 * 5,
    "[32] on PolyU": 4096 * 4,
    "[32] on CMU": 4096 * 37,
}
# Figure 4 grades a region by how it faces the camera, and gives no limits. These are ours, in degrees.
_MAX_SLANT = {"good": 30, "mid": 50, "poor": 90}


class _WithLandmarks(HyperFea):
    """Also keeps the landmarks, for Figure 4."""

    def extract_face(self, acquired: AcquiredFace) -> Template:
        face = self.level(acquired)
        return {"spectra": mean_and_farthest(face), "landmarks": face.landmarks}


def reproduce(bench: Bench, layout: str, face: str) -> Experiment:
    is_uwa = layout == "uwa" and len({capture.person for capture in bench.captures}) >= _MIN_UWA_PEOPLE
    bench = _papers_protocol(bench, layout)
    method = _WithLandmarks().with_settings({"face": face})
    (extracted,) = bench.extract(method)
    results = {
        subset: bench.score(method.with_settings({"visible": subset}), extracted) for subset in SUBSETS
    }
    figures = {subset: _figures(result, SUBSETS[subset]) for subset, result in results.items()}
    if is_uwa:
        for index, own in enumerate(figures.values()):
            own["paper"] = {key: values[index] for key, values in _PAPER.items()}
    record = {
        "experiment": "hyperfea",
        "papers_dataset": "UWA-HSFD" if is_uwa else None,
        **figures,
        "regions": _regions(results["all"]),
        "compression_factors": _compression_factors(figures["all"]["features"] * figures["all"]["bands"]),
    }
    return Experiment(record, results["all"])


def _papers_protocol(bench: Bench, layout: str) -> Bench:
    """UWA's first two sessions against its third; elsewhere, each person's first two captures against the rest."""
    if layout == "uwa":
        captures = [capture for capture in bench.captures if capture.visit in ("1", "2", "3")]
        sessions = len({capture.visit for capture in captures})
        return replace(bench, captures=captures, protocol=Protocol("visit", max(sessions - 1, 1)))
    most = max(Counter(capture.person for capture in bench.captures).values())
    return replace(bench, protocol=Protocol("first", 2 if most > 2 else 1))


def _figures(result: Result, n_regions: int) -> dict[str, Any]:
    truth = np.array([attempt.person for attempt in result.probes])
    answers = [attempt.answer for attempt in result.probes]
    details = [answer.details for answer in answers]
    final = np.array([answer.candidates[0].name if answer.candidates else _NOBODY for answer in answers])
    item = next(item for item in result.extracted if item.template)
    n_bands = item.unwrap()["spectra"].shape[2]

    def top(k: int, kernel: str) -> float:
        shortlists = [own.get(f"top_{kernel}", [])[:k] for own in details]
        return float(np.mean([name in listed for name, listed in zip(truth, shortlists, strict=True)]))

    by_layer = {
        "1, most votes": [own["candidates"][0]["name"] if own else _NOBODY for own in details],
        "2, euclidean": [own.get("top_euclidean", [_NOBODY])[0] for own in details],
        "2, cosine": [own.get("top_cosine", [_NOBODY])[0] for own in details],
    }
    third = np.array([own.get("layer") == 3 for own in details])
    labels = [name for name in (*result.people, _NOBODY) if name in truth or name in final]
    return {
        "rank1": result.rank1[0],
        **{f"top{k}_{kernel}": top(k, kernel) for k in (3, 5) for kernel in ("euclidean", "cosine")},
        "features": 2 * n_regions,
        "bands": n_bands,
        "compression": 1 - 2 * n_regions * n_bands / item.n_values,
        "layers": {
            **{layer: _scores(truth, np.array(names)) for layer, names in by_layer.items()},
            "3, where reached": _scores(truth[third], final[third]),
            "whole tree": _scores(truth, final),
        },
        "confusion": {"labels": labels, "counts": confusion_matrix(truth, final, labels=labels).tolist()},
    }


def _scores(truth: np.ndarray, answers: np.ndarray) -> dict[str, Any]:
    """Averaged over people by their number of probes, so that recall equals accuracy, as in the paper."""
    if not len(truth):
        return {"probes": 0, "precision": None, "recall": None, "f1": None}
    precision, recall, f1, _ = precision_recall_fscore_support(
        truth, answers, average="weighted", zero_division=0
    )
    return {"probes": len(truth), "precision": float(precision), "recall": float(recall), "f1": float(f1)}


def _compression_factors(own_values: int) -> dict[str, float]:
    """A cube's size over a template's, as a share of the same for HyperFEA. The cube's size cancels."""
    return {"HyperFEA": 1.0} | {name: own_values / values for name, values in _RIVAL_TEMPLATE_VALUES.items()}


def _regions(result: Result) -> list[dict[str, Any]]:
    """Each region's outline on the mean face, its slant from the camera, and the rank-1 that it reaches alone."""
    meshes = np.array([item.template["landmarks"] for item in result.extracted if item.template])
    meshes -= meshes.mean(axis=1, keepdims=True)
    mesh = (meshes / meshes.std(axis=(1, 2), keepdims=True)).mean(axis=0)
    found = []
    for (name, outline), rank1 in zip(regions.OUTLINES.items(), _rank1_by_region(result), strict=True):
        corners = mesh[list(outline)]
        normal = np.cross(corners, np.roll(corners, -1, axis=0)).sum(axis=0)  # Newell's method
        slant = float(np.degrees(np.arctan2(np.hypot(*normal[:2]), abs(normal[2]))))
        found.append(
            {
                "name": name,
                "slant": slant,
                "quality": next(grade for grade, limit in _MAX_SLANT.items() if slant <= limit),
                "rank1": float(rank1),
                "outline": corners[:, :2].round(3).tolist(),
            }
        )
    return found


def _rank1_by_region(result: Result) -> np.ndarray:
    """Each region alone names the enrolled capture with the nearest mean spectrum."""
    right = np.zeros(len(regions.NAMES))
    for attempt in result.probes:
        if probe := result.extracted[attempt.capture].template:
            enrolled = [index for index in attempt.split.gallery if result.extracted[index].template]
            means = np.array([result.extracted[index].unwrap()["spectra"][:, MEAN] for index in enrolled])
            distances = np.nan_to_num(np.linalg.norm(means - probe["spectra"][:, MEAN], axis=2), nan=np.inf)
            is_own = np.array([result.captures[index].person == attempt.person for index in enrolled])
            is_seen = distances.min(axis=0) < np.finfo(distances.dtype).max
            right += is_own[distances.argmin(axis=0)] & is_seen
    return right / len(result.probes)
