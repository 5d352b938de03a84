import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import k0
from skimage import data

from hsface import HsfaceError, bemd
from hsface.imaging.bemd import envelopes, maxima
from hsface.imaging.splines import GridSpline


def direct_surface(shape, rows, cols, values, tension):
    """The spline as the formula has it, with no table, FFT or elimination."""

    def green(r):
        r = r / np.hypot(*shape)
        with np.errstate(divide="ignore", invalid="ignore"):
            if tension == 0:
                return np.where(r > 0, (r / 10) ** 2 * (np.log(r / 10) - 1), 0)
            pr = 50 * np.sqrt(tension / (1 - tension)) * r
            return np.where(r > 0, k0(pr) + np.log(pr), np.log(2) - np.euler_gamma)

    points = np.column_stack([rows, cols])
    system = np.pad(green(cdist(points, points)), (0, 1), constant_values=1)
    system[-1, -1] = 0
    *weights, constant = np.linalg.solve(system, np.append(values, 0))
    return (green(cdist(np.indices(shape).reshape(2, -1).T, points)) @ weights + constant).reshape(shape)


@pytest.mark.parametrize("tension", [0, 0.3, 0.9])
@pytest.mark.parametrize("count", [2, 60, 700], ids=["two points", "direct", "iterative"])
def test_the_fast_spline_equals_the_formula(tension, count, rng):
    shape = (61, 83)
    rows, cols = np.unravel_index(rng.choice(61 * 83, count, replace=False), shape)
    values = rng.random(count)
    expected = direct_surface(shape, rows, cols, values, tension)
    np.testing.assert_allclose(GridSpline(shape, tension)(rows, cols, values), expected, rtol=0, atol=1e-8)


def test_a_solver_that_has_not_converged_says_so(rng, monkeypatch):
    monkeypatch.setattr("hsface.imaging.splines._MAX_ITERATIONS", 2)
    rows, cols = np.unravel_index(rng.choice(61 * 83, 700, replace=False), (61, 83))
    with pytest.raises(HsfaceError, match="700 points did not converge"):
        GridSpline((61, 83), 0.3)(rows, cols, rng.random(700))


@pytest.mark.parametrize("size", [90, 400])
def test_envelopes_pass_through_the_extrema(size):
    image = data.camera()[-size:, -size - 9 :].astype(float)
    for surface, sign in zip(envelopes(image, 4, 0.9), (1, -1), strict=True):
        assert np.abs(surface - image)[maxima(sign * image, 4)].max() < 1e-8


def test_the_window_has_its_pixel_at_two_two_and_plateaus_do_not_count():
    row = np.array([[0, 0, 5, 0, 4, 0, 0, 0, 4, 0, 5, 0, 0, 0, 3, 3, 0]], float)
    assert np.flatnonzero(maxima(row, 4)).tolist() == [2, 8, 10]


@pytest.mark.parametrize("seed", range(25))
def test_modes_add_up_for_any_image_and_settings(seed):
    rng = np.random.default_rng(seed)
    image = rng.integers(0, rng.choice([2, 5, 256]), rng.integers(1, 40, 2), np.uint8)
    modes = bemd(
        image,
        modes=3,
        sifts=rng.integers(1, 4),
        window=rng.integers(2, 6),
        tension=rng.choice([0, 0.01, 0.99]),
    )
    assert modes.shape == (4, *image.shape)
    np.testing.assert_allclose(modes.sum(axis=0), image, rtol=0, atol=1e-9)


@pytest.mark.parametrize("image", [np.full((9, 7), 3), np.add.outer(np.arange(9), np.arange(7)), [[1]]])
def test_an_image_without_extrema_is_all_residue(image):
    modes = bemd(image)
    assert not modes[:-1].any()
    np.testing.assert_array_equal(modes[-1], image)


@pytest.mark.parametrize("factor", [1 / 255, 3.7, -2])
def test_scaling_the_image_scales_the_modes(photo, factor):
    image = photo().data[..., 0].astype(float)
    np.testing.assert_allclose(bemd(factor * image), factor * bemd(image), atol=1e-7)


def test_two_sinusoids_land_in_different_modes():
    y, x = np.indices((120, 140))
    fine, coarse = (np.sin(2 * np.pi * x / period) * np.sin(2 * np.pi * y / period) for period in (8.3, 47))
    modes = bemd(fine + 2 * coarse)
    assert np.corrcoef(modes[0].ravel(), fine.ravel())[0, 1] > 0.95
    assert np.corrcoef(modes[1].ravel(), coarse.ravel())[0, 1] > 0.9


@pytest.mark.parametrize(
    "settings", [{"modes": 0}, {"sifts": 0}, {"window": 1}, {"tension": 1}, {"tension": []}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValueError, match="expected"):
        bemd(np.eye(9), **settings)
