"""Each band's noise, and the blend of the bands into one image. Stacks are (bands, rows, cols)."""

import numpy as np

GAMMA = 2.2
_STATISTICS_BLOCKS = 2048


class BandStatistics:
    """Statistics of each band, from about `n_blocks` blocks of 2 x 2 pixels, spread over the frame.

    Attributes
    ----------
    noise : ndarray of shape (bands,)
        From the median size of the diagonal Haar details (Donoho and Johnstone 1994).
    """

    def __init__(self, bands: np.ndarray, n_blocks: int = _STATISTICS_BLOCKS) -> None:
        n_bands, rows, cols = bands.shape
        step = max(2, int(np.sqrt(rows * cols / n_blocks)))
        a, b, c, d = (
            bands[:, y : rows - 1 + y : step, x : cols - 1 + x : step].astype(np.float32).reshape(n_bands, -1)
            for y in (0, 1)
            for x in (0, 1)
        )
        self._sums, self._is_empty = a + b + c + d, not a.size
        details = np.abs(a - b - c + d)
        details.sort(axis=1)  # faster than np.median
        self.noise = np.zeros(n_bands)
        if not self._is_empty:
            self.noise = details[:, details.shape[1] // 2].astype(float) / (2 * 0.6745)

    def blend_weights(self, noise: np.ndarray | None = None) -> np.ndarray:
        """Weights, summing to one, that give the blend its best signal to noise: contrast over noise squared.

        `noise` is the white noise that each band's amounts to, if its pixels are not independent.
        """
        noise = self.noise if noise is None else noise
        if len(self.noise) == 1 or self._is_empty:
            return np.full(len(self.noise), 1 / len(self.noise), np.float32)
        variance = self._sums.var(axis=1, dtype=float) / 16
        contrast = np.sqrt(np.maximum(variance - self.noise**2 / 4, 0))
        # The floor keeps a clipped or denoised band from taking all the weight.
        weights = contrast / np.maximum(noise**2 + (contrast / 100) ** 2, np.finfo(float).tiny)
        if not weights.any():
            weights += 1
        return (weights / weights.sum()).astype(np.float32)


def noise_sigma(image: np.ndarray) -> float:
    """The standard deviation of an image's white noise."""
    return float(BandStatistics(image[None], image.size).noise[0])


def blend(bands: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """One float32 image from all the bands. Unlike a matrix product, einsum never copies a large stack."""
    weights = BandStatistics(bands).blend_weights() if weights is None else weights
    return np.ascontiguousarray(np.einsum("b,byx->yx", weights, bands, dtype=np.float32, casting="same_kind"))


def tone_map(image: np.ndarray) -> np.ndarray:
    """Linear light as a camera would show it, from 0 to 1."""
    step = max(1, min(image.shape[:2]) // 64)
    white = np.percentile(image[::step, ::step], 99)
    if white <= 0:
        white = image.max() if image.max() > 0 else 1
    return np.clip(image / np.float32(white), 0, 1, dtype=np.float32) ** np.float32(1 / GAMMA)
