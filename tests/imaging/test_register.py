import numpy as np
import pytest
from scipy import ndimage
from skimage import data

from hsface.imaging import geometry
from hsface.imaging.register import register_bands

SCENE = data.astronaut()[10:250, 110:330].mean(axis=2)
PROBES = np.array([[50.0, 60], [110, 130]])


def moved(x, y, degrees):
    """The scene after a motion, by SciPy, and where the probe points have gone."""
    angle, centre = np.radians(degrees), np.array([80, 96])
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    source = (np.dstack(np.meshgrid(np.arange(160), np.arange(192))) - centre - (x, y)) @ turn + centre + 24
    return ndimage.map_coordinates(SCENE, [source[..., 1], source[..., 0]], order=3), (
        PROBES - centre
    ) @ turn.T + centre + (x, y)


def test_drift_and_a_jump_are_found_to_a_fraction_of_a_pixel(rng):
    path = rng.normal(0, 0.5, (12, 3)).cumsum(axis=0)
    path[7:] += (8, -6, 1)
    bands, truth = zip(*(moved(*step) for step in path), strict=True)
    motions = register_bands(
        np.array(bands) * np.linspace(0.5, 2, 12)[:, None, None] + rng.normal(0, 8, (12, 192, 160))
    )
    in_reference = np.array(
        [geometry.apply(np.linalg.inv(m), points) for m, points in zip(motions, truth, strict=True)]
    )
    assert np.abs(in_reference - in_reference.mean(axis=0)).max() < 0.25


def test_a_band_of_pure_noise_keeps_its_neighbours_motion(rng):
    bands = np.array([moved(0, 0, 0)[0], moved(0, 0, 0)[0], moved(3, 0, 0)[0], rng.random((192, 160))])
    motions = register_bands(bands)
    assert motions[2, 0, 2] == pytest.approx(3, abs=0.3)
    np.testing.assert_array_equal(motions[3], motions[2])


@pytest.mark.parametrize("width", [20, 64, 150])
def test_a_view_samples_the_right_place_at_any_scale(width):
    ramp = np.add.outer(2 * np.arange(300.0), np.arange(400.0))
    view = geometry.window(np.array([210.3, 140.6]), width, 0.4, (20, 20))
    points = geometry.apply(view, np.dstack(np.meshgrid(np.arange(20), np.arange(20))))
    np.testing.assert_allclose(geometry.sample(ramp, view, (20, 20)), points @ (1, 2), atol=0.4)
