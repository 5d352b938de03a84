"""Each band's noise, and the blend of the bands into one image. Stacks are (bands, rows, cols)."""

import numpy as np

GAMMA = 2.2
_STATISTICS_PIXELS = 2048


def noise_sigma(image: np.ndarray) -> float:
    """The standard deviation of an image's white noise."""
    return float(band_noise(image[None], pixels=image.size)[0])


def band_noise(bands: np.ndarray, pixels: int = _STATISTICS_PIXELS) -> np.ndarray:
    """Each band's noise, from the median size of its diagonal Haar details (Donoho and Johnstone 1994)."""
    if min(bands.shape[1:]) < 2:
        return np.zeros(len(bands))
    return _noise(*_block_corners(bands, pixels))


def clipped_share(bands: np.ndarray) -> np.ndarray:
    """Each band's share of pixels stuck at its floor or ceiling. What is black in all bands is not counted."""
    pixels = _block_corners(bands, _STATISTICS_PIXELS)[0]
    if not pixels.size:
        return np.zeros(len(bands))
    low, high = ((pixels == edge(pixels, axis=1, keepdims=True)).mean(axis=1) for edge in (np.min, np.max))
    return low - low.min() + high - 1 / pixels.shape[1]


def blend_weights(bands: np.ndarray) -> np.ndarray:
    """Weights, summing to one, that give the blend its best signal to noise: contrast over noise squared."""
    if len(bands) == 1 or min(bands.shape[1:]) < 2:
        return np.full(len(bands), 1 / len(bands), np.float32)
    a, b, c, d = _block_corners(bands, _STATISTICS_PIXELS)
    noise, variance = _noise(a, b, c, d), (a + b + c + d).var(axis=1, dtype=float) / 16
    contrast = np.sqrt(np.maximum(variance - noise**2 / 4, 0))
    # The floor keeps a clipped or denoised band from taking all the weight.
    weights = contrast / np.maximum(noise**2 + (contrast / 100) ** 2, np.finfo(float).tiny)
    if not weights.any():
        weights += 1
    return (weights / weights.sum()).astype(np.float32)


def blend(bands: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """One float32 image from all the bands. Goes band by band, so that a large stack is never copied."""
    image = np.zeros(bands.shape[1:], np.float32)
    for weight, band in zip(blend_weights(bands) if weights is None else weights, bands, strict=True):
        image += weight * band
    return image


def tone_map(image: np.ndarray) -> np.ndarray:
    """Linear light as a camera would show it, from 0 to 1."""
    step = max(1, min(image.shape[:2]) // 64)
    white = np.percentile(image[::step, ::step], 99)
    if white <= 0:
        white = image.max() if image.max() > 0 else 1
    return np.clip(image / np.float32(white), 0, 1, dtype=np.float32) ** np.float32(1 / GAMMA)


def _noise(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> np.ndarray:
    details = np.sort(np.abs(a - b - c + d), axis=1)  # faster than np.median
    return details[:, details.shape[1] // 2].astype(float) / (2 * 0.6745)


def _block_corners(bands: np.ndarray, pixels: int) -> list[np.ndarray]:
    """The four pixels of about `pixels` 2 x 2 blocks spread over the frame, each as (bands, blocks)."""
    rows, cols = bands.shape[1:]
    step = max(2, int(np.sqrt(rows * cols / pixels)))
    return [
        bands[:, y : rows - 1 + y : step, x : cols - 1 + x : step].astype(np.float32).reshape(len(bands), -1)
        for y in (0, 1)
        for x in (0, 1)
    ]
