"""Simulated frames of a snapshot camera, from one cube."""

from collections.abc import Iterator

import cv2
import numpy as np

from hsface.cube import Cube
from hsface.imaging import geometry


def swaying(cube: Cube, count: int, *, noise: float = 0.02, blur: float = 0, seed: int = 0) -> Iterator[Cube]:
    """Frames in which the head sways. `noise` is a share of the mean, and `blur` the largest one, in pixels."""
    rng, shape, pose = np.random.default_rng(seed), cube.data.shape[:2], np.zeros(3)
    centre, level = (np.array(shape[::-1]) - 1) / 2, float(cube.data.mean())
    for _ in range(count):
        pose = 0.9 * pose + rng.normal(0, 1, 3)
        view = geometry.window(centre + pose[:2], shape[1], pose[2] / 100, shape)
        sigma = blur * rng.random() + 0.01
        stack = np.array(
            [cv2.GaussianBlur(geometry.sample(band, view, shape), (0, 0), sigma) for band in cube.stack]
        )
        stack += noise * np.sqrt(level * np.maximum(stack, 0)) * rng.standard_normal(stack.shape, np.float32)
        yield Cube.from_stack(np.maximum(stack, 0).astype(cube.data.dtype), cube.wavelengths)
