"""BEMD against direct evaluation of the same splines and against PyEMD, and its growth with the image."""

from unittest import mock

import cv2
import numpy as np
from common import peak_megabytes, photograph, seconds, show, use_one_core
from scipy.spatial.distance import cdist
from skimage import data

import hsface
from hsface.imaging.splines import greens_function

use_one_core()
face = photograph().data[..., 0].astype(float)
camera = data.camera().astype(float)

for small, large in ((102, 323), (162, 512)):
    times = [
        seconds(lambda n=n: hsface.bemd(cv2.resize(camera, (n, n), interpolation=cv2.INTER_AREA)))
        for n in (small, large)
    ]
    show(f"Ten times the pixels, {large} x {large}", times[1], f"{small} x {small}", times[0])
print(f"Peak memory of this process, 512 x 512 included: {peak_megabytes():.0f} MB")


def direct_spline(shape, tension):
    def surface(rows, cols, values):
        points, diagonal = np.column_stack([rows, cols]), np.hypot(*shape)
        system = np.pad(greens_function(cdist(points, points), tension, diagonal), (0, 1), constant_values=1)
        system[-1, -1] = 0
        *weights, constant = np.linalg.solve(system, np.append(values, 0))
        pixels = np.indices(shape).reshape(2, -1).T
        return (greens_function(cdist(pixels, points), tension, diagonal) @ weights + constant).reshape(shape)

    return surface


ours, fast, results = seconds(lambda: hsface.bemd(face), 20), hsface.bemd(face), []
with mock.patch("hsface.imaging.bemd.grid_spline", direct_spline):
    show(
        "BEMD of an ORL face",
        ours,
        "direct evaluation",
        seconds(lambda: results.append(hsface.bemd(face)), 1),
    )
print(f"  largest difference: {np.abs(fast - results[0]).max():.1e}")

from PyEMD.BEMD import BEMD  # noqa: E402  (after the memory figure, which it would swell)

# Grey values, since from 0 to 1 PyEMD takes nearly every pixel for an extremum, which is no fair comparison.
square = face[10:102]
ours, peer = (
    seconds(lambda: hsface.bemd(square), 20),
    seconds(lambda: BEMD()(square, max_imf=4), 1),
)
show("BEMD of 92 x 92, values 0 to 255", ours, "PyEMD", peer)
