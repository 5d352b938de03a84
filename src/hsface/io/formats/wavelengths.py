"""Wavelengths in nm, from the numbers, units and band labels that files hold."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

_MIN_NM, _MAX_NM = 200, 3000  # what a camera that shows a face can see
_MAX_LABEL = 300  # characters, since matching takes a time that grows with the square of the length
_NM_PER_UNIT = {
    r"nm|nano.*": 1.0,
    r"(u|mu|\u00b5|\u03bc) ?m?|micro.*": 1e3,
    r"mm|millim.*": 1e6,
    r"cm|centim.*": 1e7,
    r"m|met(er|re)s?": 1e9,
    r"\u00e5|[a\u00e5]ngstr.*": 0.1,
}
# For these, the wavelength is the constant divided by the value.
_NM_TIMES_UNIT = {
    r"wave ?numbers?.*|cm\^?-1|1/cm": 1e7,
    "thz": 299_792.458,
    "ghz": 299_792_458.0,
    "mhz": 299_792_458e3,
}
_NUMBER = r"(?<!\d)(\d+(?:\.\d+)?(?:e[+-]?\d+)?)"
_NUMBER_WITH_UNIT = re.compile(rf"{_NUMBER}[\s_]*(nm|nanomet[a-z]+|[u\u00b5\u03bc]m|micro[a-z]+)(?![a-z])")
_LAST_NUMBER = re.compile(rf"{_NUMBER}[\s)\]]*$")


def to_nanometres(values: ArrayLike, unit: str = "") -> np.ndarray | None:
    """Wavelengths in nm, or None for band numbers. A unit that says nothing, or cannot be true, is passed over."""
    values = np.asarray(values, float).ravel()
    unit = unit[:_MAX_LABEL].lower().strip(" ()[].")
    if unit == "index" or not values.size or not np.isfinite(values).all() or _are_band_numbers(values):
        return None
    guessed = _guess_nanometres(values)
    for pattern, factor in _NM_PER_UNIT.items():
        if re.fullmatch(rf"({pattern})( .*)?", unit):
            converted = values if factor == 1 else _rounded(values * factor)
            return converted if guessed is None or _are_optical(converted).any() else guessed
    for pattern, constant in _NM_TIMES_UNIT.items():
        if re.fullmatch(pattern, unit):
            converted = _rounded(constant / values)
            return converted if _are_optical(converted).all() else None
    return guessed


def from_labels(labels: Sequence[str], unit: str = "") -> np.ndarray | None:
    """The wavelengths in band names such as "550 nm", "Band 3 (0.55 Micrometers)" or "550.0", if all have one."""
    labels = [label.lower().strip() for label in labels]
    if any(len(label) > _MAX_LABEL for label in labels):
        return None
    with_units = [match for label in labels if (match := _NUMBER_WITH_UNIT.search(label))]
    bare = [match for label in labels if (match := _LAST_NUMBER.search(label))]
    for matches in (with_units, bare):
        values = np.array([float(match[1]) for match in matches])
        if not labels or len(set(values)) != len(labels):
            continue
        if matches is with_units:
            return to_nanometres(values, matches[0][2])
        is_counter = matches[0].start() > 0 and (np.diff(values) == 1).all()  # "band 201", "band 202"
        return None if is_counter or _guess_nanometres(values) is None else to_nanometres(values, unit)
    return None


def _are_band_numbers(values: np.ndarray) -> bool:
    return values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _are_optical(nanometres: np.ndarray) -> np.ndarray:
    return (nanometres >= _MIN_NM) & (nanometres <= _MAX_NM)


def _guess_nanometres(values: np.ndarray) -> np.ndarray | None:
    """Values without a unit are nm or micrometres if their size shows it."""
    if _are_optical(values).all():
        return values
    if _are_optical(values * 1000).all() and (values % 1).any():
        return _rounded(values * 1000)
    return None


def _rounded(nanometres: np.ndarray) -> np.ndarray:
    """Unrounded, 0.41 micrometres in single precision would fall outside the bands 410-500nm."""
    return np.round(nanometres, 3)
