"""A sparse stand-in for the inverse of a spline's system (after Vecchia 1988)."""

import numpy as np
from scipy import sparse

from hsface.imaging.compiling import compiled

_NEIGHBOURS = 32
_BATCH = 32  # small systems solved side by side, so that the innermost loops vectorise


def inverse_factor(table: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> sparse.csr_array:
    """U, with U'U near the inverse. The points should come in random order.

    A row of U is one point less its prediction from the nearest points before it, over that prediction's
    error. Each row sums to zero, as a spline's weights must.
    """
    groups = _groups(rows, cols, *table.shape)
    starts = np.arange(0, groups.size + 1, groups.shape[1])
    weights = _prediction_errors(table, rows[groups], cols[groups])
    return sparse.csr_array((weights.ravel(), groups.ravel(), starts), shape=(len(groups), len(rows)))


@compiled()
def _groups(rows: np.ndarray, cols: np.ndarray, height: int, width: int) -> np.ndarray:
    """For each point but the first: its neighbours before it, then itself. The first neighbour pads a short list."""
    groups = np.zeros((len(rows) - 1, _NEIGHBOURS + 1), np.int32)
    # Points are kept in square cells, which shrink as the points fill in, to hold about two each.
    cell, following, latest = 1, np.empty(len(rows), np.int32), np.empty((0, 0), np.int32)
    for i in range(1, len(rows)):
        if i & (i - 1) == 0:
            cell = max(int(np.sqrt(height * width / i)), 1)
            latest = np.full((height // cell + 1, width // cell + 1), -1, np.int32)
        for j in range(0 if i & (i - 1) == 0 else i - 1, i):
            following[j] = latest[rows[j] // cell, cols[j] // cell]
            latest[rows[j] // cell, cols[j] // cell] = j
        row, col, count, ring = rows[i] // cell, cols[i] // cell, 0, 0
        while count < min(i, _NEIGHBOURS):
            for y in range(max(row - ring, 0), min(row + ring + 1, latest.shape[0])):
                for x in range(col - ring, col + ring + 1, 1 if abs(y - row) == ring else 2 * ring):
                    j = latest[y, x] if 0 <= x < latest.shape[1] else -1
                    while j >= 0 and count < _NEIGHBOURS:
                        groups[i - 1, count], count, j = j, count + 1, following[j]
            ring += 1
        groups[i - 1, count:_NEIGHBOURS] = groups[i - 1, 0]
        groups[i - 1, -1] = i
    return groups


@compiled(fastmath=True, error_model="numpy")
def _prediction_errors(table: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """For each group, the last column of the inverse Cholesky factor of its system of differences."""
    size = _NEIGHBOURS
    weights = np.zeros(rows.shape)
    factor, to_first, running = np.ones((size, size, _BATCH)), np.empty(size), np.empty(_BATCH)
    for start in range(0, len(rows), _BATCH):
        count = min(_BATCH, len(rows) - start)
        for n in range(count):
            y, x = rows[start + n], cols[start + n]
            for a in range(size):
                to_first[a] = table[np.uint64(abs(y[a + 1] - y[0])), np.uint64(abs(x[a + 1] - x[0]))]
                for b in range(a + 1):
                    between = table[np.uint64(abs(y[a + 1] - y[b + 1])), np.uint64(abs(x[a + 1] - x[b + 1]))]
                    factor[a, b, n] = to_first[a] + to_first[b] - between
                if to_first[a] == 0:  # padding, which then gets no weight
                    factor[a, a, n] = 1
        for a in range(size):
            for b in range(a + 1):
                for n in range(count):
                    running[n] = factor[a, b, n]
                for c in range(b):
                    for n in range(count):
                        running[n] -= factor[a, c, n] * factor[b, c, n]
                for n in range(count):  # the diagonal is kept as its reciprocal
                    factor[a, b, n] = 1 / np.sqrt(running[n]) if a == b else running[n] * factor[b, b, n]
        for n in range(count):
            column = weights[start + n]
            column[size] = 1
            for a in range(size - 1, -1, -1):
                column[a + 1] *= factor[a, a, n]
                column[0] -= column[a + 1]
                for b in range(a):
                    column[b + 1] -= factor[a, b, n] * column[a + 1]
    return weights
