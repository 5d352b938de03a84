"""Splines in tension through points of a pixel grid (Wessel and Bercovici 1998).

On a grid, the Green's function takes one value for each offset. So it is tabulated once, systems are filled
by look-up, and a surface is one FFT convolution of the weights. Few points are solved directly. Many are
solved by conjugate gradients, with that same convolution as the product.
"""

from functools import lru_cache

import cv2
import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import k0

from hsface.errors import HsfaceError
from hsface.imaging.compiling import compiled
from hsface.imaging.preconditioner import inverse_factor

_MAX_ITERATIONS = 500  # a photograph of 512 x 512 takes 20 to 35
_MAX_ERROR = 1e-6  # at any point, as a share of the range of the values


def greens_function(distance: np.ndarray, tension: float, diagonal: float) -> np.ndarray:
    """The Green's function less its value at zero, with the sign that makes it grow with distance.

    In tension it is K0(pr) + ln(pr), with p = 50 sqrt(t / (1 - t)) / diagonal. Without, it is the biharmonic
    r^2 (ln r - 1), with r in units of ten diagonals: the form that the first takes as p nears zero.
    """
    r = np.maximum(distance, 1e-9) / diagonal
    if tension < 1e-6:  # below this, the difference in the other form is lost to rounding
        values = (r / 10) ** 2 * (1 - np.log(r / 10))
    else:
        pr = 50 * np.sqrt(tension / (1 - tension)) * r
        values = k0(pr) + np.log(pr) - (np.log(2) - np.euler_gamma)
    return np.where(distance > 0, values, 0)


class GridSpline:
    """Interpolates on a grid of one shape at one tension: a weighted sum of Green's functions, and a constant."""

    def __init__(self, shape: tuple[int, int], tension: float) -> None:
        self.shape = shape
        self.table = greens_function(np.hypot(*np.ogrid[: shape[0], : shape[1]]), tension, np.hypot(*shape))
        # Rows a multiple of 256 long would fight over the same cache lines.
        padded = [
            2 * cv2.getOptimalDFTSize(size + (cv2.getOptimalDFTSize(size) % 128 == 0)) for size in shape
        ]
        rows, cols = (
            np.minimum(np.minimum(np.arange(n), n - np.arange(n)), size - 1)
            for n, size in zip(padded, shape, strict=True)
        )
        self.spectrum = cv2.dft(-self.table[np.ix_(rows, cols)]) / np.prod(padded)

    def __call__(self, rows: np.ndarray, cols: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The surface that takes `values` at the distinct pixels (rows, cols)."""
        if np.ptp(values) == 0:
            return np.full(self.shape, values[0])
        # Where the two cost the same: one goes by the cube of the points, the other by the pixels.
        direct = len(values) ** 3 < 15_000 * self.table.size
        weights = (self._solve_directly if direct else self._solve_iteratively)(rows, cols, values)
        surface = self._convolve(rows, cols, weights)
        return surface + np.mean(values - surface[rows, cols])

    def _convolve(self, rows: np.ndarray, cols: np.ndarray, weights: np.ndarray) -> np.ndarray:
        grid = np.zeros_like(self.spectrum)
        grid[rows, cols] = weights
        cv2.dft(grid, grid, nonzeroRows=self.shape[0])
        cv2.mulSpectrums(grid, self.spectrum, 0, grid)
        cv2.idft(grid, grid, cv2.DFT_REAL_OUTPUT, nonzeroRows=self.shape[0])
        return grid[: self.shape[0], : self.shape[1]]

    def _solve_directly(self, rows: np.ndarray, cols: np.ndarray, values: np.ndarray) -> np.ndarray:
        system = np.empty((len(values) - 1, len(values) - 1))
        _fill(self.table, rows, cols, system)
        factor = linalg.cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
        weights = linalg.cho_solve(factor, values[1:] - values[0], check_finite=False)
        return np.append(-weights.sum(), weights)

    def _solve_iteratively(self, rows: np.ndarray, cols: np.ndarray, values: np.ndarray) -> np.ndarray:
        n = len(values)
        order = np.random.default_rng(0).permutation(n)
        rows, cols, values = rows[order], cols[order], values[order]
        factor = inverse_factor(self.table, rows, cols)

        def product(weights: np.ndarray) -> np.ndarray:
            at_points = self._convolve(rows, cols, weights)[rows, cols]
            return at_points - at_points.mean()

        weights, stopped_at = cg(
            LinearOperator((n, n), product, dtype=float),
            values - values.mean(),
            M=LinearOperator((n, n), lambda residual: factor.T @ (factor @ residual), dtype=float),
            rtol=1e-11,
            maxiter=_MAX_ITERATIONS,
        )
        if stopped_at:
            # Rounding may keep the solver from its own tolerance while the surface is still good.
            error = np.abs(product(weights) - (values - values.mean())).max() / np.ptp(values)
            if not error <= _MAX_ERROR:
                raise HsfaceError(
                    f"the spline through {n} points did not converge in {_MAX_ITERATIONS} iterations: "
                    f"it misses one by {error:.1e} of their range"
                )
        return weights[np.argsort(order)]


@lru_cache(maxsize=8)
def grid_spline(shape: tuple[int, int], tension: float) -> GridSpline:
    return GridSpline(shape, tension)


@compiled()
def _fill(table: np.ndarray, rows: np.ndarray, cols: np.ndarray, system: np.ndarray) -> None:
    """The upper triangle of the system for differences from the first point, which is positive definite."""
    to_first = np.array([table[abs(rows[i] - rows[0]), abs(cols[i] - cols[0])] for i in range(len(rows))])
    for i in range(1, len(rows)):
        for j in range(i, len(rows)):
            between = table[np.uint64(abs(rows[i] - rows[j])), np.uint64(abs(cols[i] - cols[j]))]
            system[i - 1, np.uint64(j - 1)] = to_first[i] + to_first[np.uint64(j)] - between
