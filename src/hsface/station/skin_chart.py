"""The curves with which the page shows a skin check."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hsface.skin.sample import AREAS, SkinSample

_USUAL_PERCENTILES = (5, 95)


def skin_chart(
    sample: SkinSample, enrolled: Sequence[SkinSample], failure: Mapping[str, Any] | None
) -> dict[str, Any]:
    """The skin's spectrum and the usual range of the gallery's from the same camera, each with a mean of 1.

    After a failure it adds the `departure` from skin: of the area that failed, or else of the whole face.
    """
    alike = [other.values for other in enrolled if other.camera == sample.camera]
    usual = np.percentile(list(map(_shape, alike)), _USUAL_PERCENTILES, axis=0) if alike else None
    departure = None
    if failure and failure.get("area") and sample.areas:
        area, base = (
            sample.areas.values[list(AREAS).index(failure[key])] for key in ("area", "compared_with")
        )
        departure = _departure(area - base, f"the {failure['area']}", f"the {failure['compared_with']}")
    elif failure and alike:
        departure = _departure(sample.values - np.mean(alike, axis=0), "this face", "the enrolled skin")
    return {
        "nm": sample.wavelengths,
        "values": _shape(sample.values).round(4).tolist(),
        "enrolled": None if usual is None else usual.round(4).tolist(),
        "departure": departure,
    }


def _departure(log_ratio: np.ndarray, of: str, base: str) -> dict[str, Any]:
    """The difference in per cent, after removing its level and slope, which depend on light and complexion."""
    position, log_ratio = np.linspace(-1, 1, len(log_ratio)), np.nan_to_num(log_ratio)
    rest = log_ratio - np.polyval(np.polyfit(position, log_ratio, 1), position)
    return {"percent": (100 * np.expm1(np.minimum(rest, 3))).round(1).tolist(), "of": of, "from": base}


def _shape(log_spectrum: np.ndarray) -> np.ndarray:
    light = np.nan_to_num(np.exp(log_spectrum.astype(float) - np.nanmax(log_spectrum)))
    return light / max(light.mean(), 1e-30)
