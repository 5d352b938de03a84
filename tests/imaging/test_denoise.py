import numpy as np
import pytest
from skimage import data, metrics

from hsface import bm3d
from hsface.imaging.blend import BandStatistics, blend, noise_sigma
from hsface.imaging.denoise import denoise_bands, denoise_cube

CAMERA = data.camera().astype(float)
PATCH = CAMERA[80:170, 180:290]


def test_bm3d_is_within_a_fifth_of_a_decibel_of_the_reference(rng):
    result = bm3d(CAMERA + rng.normal(0, 25, CAMERA.shape), 25)
    assert metrics.peak_signal_noise_ratio(CAMERA, result, data_range=255) > 29.92 - 0.2  # the bm3d package's


def test_bm3d_ignores_threads_and_units(rng):
    noisy = CAMERA[:200, :300] + rng.normal(0, 20, (200, 300))
    alone = bm3d(noisy, 20, threads=1)
    np.testing.assert_array_equal(bm3d(noisy, 20, threads=3), alone)
    assert np.abs((bm3d(noisy / 255 + 7, 20 / 255) - 7) * 255 - alone).mean() < 0.01


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (8, 8), (9, 150), (141, 11)])
def test_bm3d_flattens_pure_noise_of_any_shape(shape, rng):
    result = bm3d(50 + rng.normal(0, 1, shape), 1)
    assert result.shape == shape
    assert np.abs(result - 50).mean() < 0.4


def test_bm3d_survives_extreme_contrast(rng):
    image = 5e5 * (rng.random((40, 40)) > 0.5)
    np.testing.assert_allclose(bm3d(image, 1), image, atol=3)


def test_bm3d_without_noise_changes_nothing():
    np.testing.assert_array_equal(bm3d(PATCH, 0), PATCH)


@pytest.mark.parametrize(
    ("image", "sigma"), [(np.ones((9, 9, 2)), 1), (np.full((9, 9), np.nan), 1), (PATCH, -1)]
)
def test_bm3d_refuses_bad_input(image, sigma):
    with pytest.raises(ValueError, match="got"):
        bm3d(image, sigma)


def test_noise_is_estimated(rng):
    assert noise_sigma(CAMERA + rng.normal(0, 30, CAMERA.shape)) == pytest.approx(30, rel=0.06)


def test_only_noisy_bands_are_denoised(rng):
    smooth = np.add.outer(np.arange(90.0), np.arange(110.0))
    result = denoise_bands(np.array([smooth, PATCH + rng.normal(0, 30, PATCH.shape)]))
    np.testing.assert_array_equal(result[0], smooth)
    assert (result[1] - PATCH).std() < 15


def test_whole_cube_denoising_lowers_the_error(rng):
    clean = PATCH * np.linspace(0.5, 1, 16)[:, None, None]
    assert (denoise_cube(clean + rng.normal(0, 20, clean.shape)) - clean).std() < 11


def test_the_blend_weighs_by_inverse_noise_variance(rng):
    smooth = 300 * np.outer(np.hanning(200), np.hanning(200))
    bands = smooth + rng.normal(size=(3, 200, 200)) * np.array([10, 20, 40])[:, None, None]
    np.testing.assert_allclose(BandStatistics(bands).blend_weights(), np.array([16, 4, 1]) / 21, atol=0.03)
    assert (blend(bands) - smooth).std() < 9.2  # the best possible is 8.7
