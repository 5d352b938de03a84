"""Noise that was clipped at zero."""

import numpy as np
import pytest

from hsface import Cube
from hsface.acquisition.acquire import acquire
from hsface.imaging.clipping import clipping_bias, unclipped

WHOLE = np.s_[:, :]


@pytest.mark.parametrize("seed", range(4))
def test_the_mean_is_that_of_the_unclipped_noise(seed):
    rng = np.random.default_rng(seed)
    means, sigma = np.array([0.2, 0.5, 1, 2, 30]), rng.uniform(1, 500)
    noisy = sigma * (means[:, None, None] + rng.normal(size=(5, 150, 150)))
    assert noisy[0].clip(0).mean() > 2 * noisy[0].mean()
    restored = unclipped(noisy.clip(0), WHOLE)
    np.testing.assert_allclose(restored.mean(axis=(1, 2)), noisy.mean(axis=(1, 2)), atol=0.025 * sigma)


def test_the_bias_is_that_of_drawn_noise(rng):
    noisiness = np.array([0.2, 1, 3])
    drawn = (1 + noisiness * rng.normal(size=(400_000, 1))).clip(0).mean(axis=0) - 1
    np.testing.assert_allclose(clipping_bias(noisiness), drawn, atol=0.01)


def test_black_is_not_taken_for_clipped_noise(rng):
    bands = (np.array([0.5, 30, 30])[:, None, None] + rng.normal(size=(3, 100, 100))).clip(0)
    bands[:, :40] = 0  # a backdrop that was masked
    bands[1, 40:60] = 0  # something that is black in one band
    restored = unclipped(bands, WHOLE)
    assert not restored[:, :40].any() and not restored[1, 40:60].any()
    assert restored[0, 40:].mean() == pytest.approx(0.5, abs=0.05)


def test_dim_skin_has_the_spectrum_that_it_has_in_good_light(cube, rng):
    clean = cube("s6", 4, noise=0, motion=0)
    expected = acquire(clean).skin.values
    sigmas = np.exp(expected) * np.geomspace(3, 0.02, clean.n_bands)
    dim = acquire(
        Cube((clean.data + sigmas * rng.normal(size=clean.data.shape)).clip(0), clean.wavelengths)
    ).skin
    errors = dim.values - expected - np.median(dim.values - expected)
    assert abs(errors[:4].mean()) < 0.1  # clipping alone lifts these by about 0.4
    assert (np.abs(errors) < 3 * np.sqrt(dim.variances) + 0.01).all()


def test_a_band_at_either_end_of_its_range_is_known_to_be_unsure(cube):
    own = cube("s6", 4)
    data = np.minimum(own.data, np.exp(acquire(own).skin.values[-1]))
    data[..., 5] = np.maximum(
        data[..., 5] - np.percentile(data[..., 5], 95), 0
    )  # too much dark was subtracted
    errors = np.sqrt(acquire(Cube(data, own.wavelengths)).skin.variances)
    assert min(errors[[5, -1]]) > 0.05 > 0.01 > errors[12]
