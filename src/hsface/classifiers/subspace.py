"""Linear projections for few samples of many features."""

import numpy as np


def principal_axes(centred: np.ndarray, max_axes: int) -> np.ndarray:
    """Up to `max_axes` principal axes of centred samples, as orthonormal columns. Null directions are dropped."""
    wide = centred.shape[0] < centred.shape[1]
    samples = centred.astype(float) if wide else centred.astype(float).T
    variances, vectors = np.linalg.eigh(samples @ samples.T)
    kept = np.flatnonzero(variances > 1e-10 * variances[-1])[::-1][:max_axes]
    axes = samples.T @ (vectors[:, kept] / np.sqrt(variances[kept])) if wide else vectors[:, kept]
    return axes.astype(centred.dtype)


def pls_coefficients(inputs: np.ndarray, targets: np.ndarray, n_components: int) -> np.ndarray:
    """B of partial least squares regression, so that centred `inputs @ B` is near the centred targets.

    Each weight vector is an exact eigenvector, where NIPALS would iterate: one-hot targets make that slow.
    """
    from scipy.linalg import eigh

    gram, cross = inputs.T @ inputs, inputs.T @ targets
    coefficients = np.zeros_like(cross)
    rotations, loadings = np.zeros((2, len(gram), 0))
    for _ in range(min(n_components, len(gram))):
        if np.abs(cross).max() <= 1e-10 * np.abs(inputs).max():
            break
        weight = cross @ eigh(cross.T @ cross, subset_by_index=[cross.shape[1] - 1] * 2)[1][:, 0]
        rotation = weight - rotations @ (loadings.T @ weight)
        power = rotation @ gram @ rotation
        loading, response = gram @ rotation / power, rotation @ cross / power
        cross = cross - power * np.outer(loading, response)
        coefficients += np.outer(rotation, response)
        rotations, loadings = np.column_stack([rotations, rotation]), np.column_stack([loadings, loading])
    return coefficients
