import numpy as np
import pytest
import spectral
from skimage import data, feature

from hsface import Cube, mnf
from hsface.imaging.gabor import gabor_magnitudes
from hsface.imaging.hog import hog


def test_mnf_agrees_with_spectral_python(cube):
    values = cube().data[40:160, 40:140].astype(float)
    peer = spectral.mnf(spectral.calc_stats(values), spectral.noise_from_diffs(values)).reduce(values, num=5)
    ours = mnf(values, 5)
    for index in range(5):
        assert abs(np.corrcoef(ours[..., index].ravel(), peer[..., index].ravel())[0, 1]) > 1 - 1e-9
        assert np.corrcoef(ours[..., index].ravel(), values.mean(axis=2).ravel())[0, 1] > 0


def test_mnf_leaves_out_repeated_constant_and_bad_bands(cube, rng):
    values = cube().data[::2, ::2, 10:16].astype(float)
    junk = np.dstack(
        [
            values[..., 2],
            np.full(values.shape[:2], 9),
            np.full(values.shape[:2], np.nan),
            rng.random(values.shape[:2]),
        ]
    )
    np.testing.assert_allclose(
        mnf(Cube(np.dstack([values, junk]), bad_bands=(9,)))[..., 0], mnf(values)[..., 0], atol=1e-6
    )


def test_mnf_keeps_an_ignored_pixel_to_itself(rng):
    values = rng.random((20, 20, 3))
    values[4, 5, 1] = np.nan
    assert np.argwhere(np.isnan(mnf(values)[..., 0])).tolist() == [[4, 5]]


@pytest.mark.parametrize("shape", [(64, 64), (50, 75)])
def test_hog_agrees_with_scikit_image(shape, rng):
    images = np.array(
        [data.camera()[100 : 100 + shape[0], 200 : 200 + shape[1]] + rng.random(shape), rng.random(shape)]
    )
    expected = [feature.hog(image, 9, (8, 8), (2, 2), block_norm="L2-Hys") for image in images]
    np.testing.assert_allclose(hog(images), expected, atol=1e-6)


def test_a_wave_excites_the_gabor_wavelet_of_its_frequency_and_direction():
    wave = np.broadcast_to(5 + np.cos(2 * np.pi * 0.125 * np.arange(32)), (8, 32, 32))
    responses = gabor_magnitudes(wave).mean(axis=(1, 2, 3))
    assert np.unravel_index(responses.argmax(), (4, 13)) == (2, 5)  # the third frequency, along the rows
    assert responses.max() == pytest.approx(0.5, abs=0.01)
