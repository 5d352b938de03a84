"""From raw counts to reflectance, by dark and white references."""

import numpy as np

from hsface.errors import HsfaceError
from hsface.io.formats.pixels import as_float
from hsface.io.formats.stored import Stored

_MAX_BANDS_SAMPLED = 8
_MIN_SHADING = 0.02  # from row to row, as a share of the level: more than a lamp drifts during a scan
_ROW_BLOCKS = 8
_STANDARD_ERRORS = 6  # a smaller effect is taken for noise

# References that have been read, by their path and the capture's shape. It spares each frame of a burst the work.
References = dict[tuple[object, ...], Stored]


def calibrate(
    capture: Stored, dark: Stored | None, white: Stored | None, white_dark: Stored | None, *, is_mosaic: bool
) -> np.ndarray:
    """(raw - dark) / (white - white_dark), each divided by its exposure where both files give one.

    `white_dark` is a dark frame at the white's exposure, and `dark` stands in for it. Where the white is no brighter
    than that, the result is NaN.
    """
    if not (dark or white):
        return capture.data
    full_size = [
        each.data for each in (dark, white, white_dark) if each and each.data.shape == capture.data.shape
    ]
    is_frame_camera = is_mosaic or any(_is_flat_field(each, capture.data) for each in full_size)

    def level(reference: Stored | None) -> np.ndarray:
        """A frame camera's reference applies pixel by pixel. A line scanner's is averaged over its lines."""
        if reference is None:
            return np.zeros(1)
        if is_frame_camera and reference.data.shape == capture.data.shape:
            return reference.data.astype(np.float32)
        return np.asarray(np.nanmean(reference.data, axis=0, dtype=np.float64))

    data = as_float(capture.data)
    data -= level(dark).astype(data.dtype)
    if white is None:
        return data
    span = level(white) - level(white_dark or dark)
    if not (span > 0).any():
        raise HsfaceError("the white reference is nowhere brighter than the dark: are they swapped?")
    if capture.exposure is not None and white.exposure is not None:
        span = span * (capture.exposure / white.exposure)
    data /= np.where(span > 0, span, np.nan).astype(data.dtype)
    return data


def _is_flat_field(reference: np.ndarray, capture: np.ndarray) -> bool:
    """Whether its rows are places on the sensor. A line scan's are repeats of one line, and differ only by noise."""
    if len(reference) < _ROW_BLOCKS:
        return False
    sampled = np.s_[..., :: -(-reference.shape[2] // _MAX_BANDS_SAMPLED)]
    reference, capture = (np.nan_to_num(data[sampled].astype(np.float32)) for data in (reference, capture))
    row_steps = np.diff(reference, axis=0)

    # A sensor's fixed pattern shows in the capture too. Neighbouring steps share a pixel, hence the 1.5.
    agreement = np.sign(row_steps) * np.sign(np.diff(capture, axis=0))
    if agreement.sum(dtype=float) > _STANDARD_ERRORS * np.sqrt(1.5 * np.count_nonzero(agreement)):
        return True

    # Vignetting makes blocks of rows differ in brightness.
    blocks = np.array([block.mean(axis=(0, 2)) for block in np.array_split(reference, _ROW_BLOCKS)])
    noise = row_steps.std() / np.sqrt(2 * reference.shape[2] * (len(reference) // _ROW_BLOCKS))
    shading = np.ptp(blocks, axis=0).mean()
    return bool(shading > max(_MIN_SHADING * np.abs(blocks).mean(), _STANDARD_ERRORS * noise))
