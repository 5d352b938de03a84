"""Verifiers for the papers' methods and the baselines: a plain distance between two templates, on a fixed scale."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from hsface.classifiers.nearest import closeness, standardised
from hsface.methods.comparison import Evidence, Template

SCALES_FILE = Path(__file__).with_name("stranger_scales.json")
_COHORT_MARGIN = 1.0


@dataclass(frozen=True)
class StrangerScale:
    """The mean and standard deviation of strangers' likeness, and the margin for shared conditions."""

    mean: float
    spread: float
    margin: float

    def evidence(self, likeness: np.ndarray) -> Evidence:
        return Evidence((likeness - self.mean) / self.spread, self.margin, _COHORT_MARGIN)


@cache
def fitted_scale(method_name: str, *, default_settings: bool) -> StrangerScale | None:
    """What benchmarks/fit_scales.py measured: with the default settings, or the worst over several others."""
    scales = json.loads(SCALES_FILE.read_text()).get(method_name)
    return scales and StrangerScale(**scales["default" if default_settings else "other"])


class CorrelationVerifier:
    """Judges the correlation of one array: the mean over its rows, or that of `array[0]` as a whole."""

    def __init__(
        self, enrolled: Template, key: str, scale: StrangerScale, *, only_first: bool = False
    ) -> None:
        self.key, self.scale, self.only_first = key, scale, only_first
        self.references = np.array([self._vector(array) for array in enrolled[key]])

    def __call__(self, probe: Template) -> Evidence:
        differences = self.references - self._vector(probe[self.key])
        return self.scale.evidence(closeness(np.einsum("nv,nv->n", differences, differences)))

    def _vector(self, array: np.ndarray) -> np.ndarray:
        rows = standardised(np.atleast_2d(array[0].ravel() if self.only_first else array).astype(np.float32))
        return rows.ravel() / np.float32(np.sqrt(len(rows)))
