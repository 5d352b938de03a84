import numpy as np
import pytest

from hsface import Cube, HsfaceError
from hsface.acquisition.bands import Bands, binned, conform
from hsface.acquisition.repair import repair

NM = np.arange(400.0, 701, 10)
VISIBLE = Bands(31, tuple(NM))


def slope(nm):
    """A cube whose spectrum is linear in wavelength, so that any sound resampling is exact."""
    return Cube(np.arange(1, 21.0).reshape(4, 5, 1) * nm, nm)


def test_bad_empty_and_constant_bands_are_interpolated_and_listed():
    data = slope(NM).data.copy()
    data[..., 3], data[..., 7], data[0, 0, 9] = np.nan, 5, 1e9
    repaired = repair(Cube(data, NM, bad_bands=(9,)))
    assert repaired.bad_bands == (3, 7, 9)
    np.testing.assert_allclose(repaired.data, slope(NM).data, rtol=1e-6)


@pytest.mark.parametrize("marker", [np.nan, np.inf, -3.4e38, 1e300])
def test_an_ignored_pixel_takes_the_mean_around_it(marker):
    data = np.tile(np.arange(9.0), (9, 1))
    data[4, 4] = marker
    assert repair(Cube(data)).data[4, 4, 0] == pytest.approx(4)


@pytest.mark.parametrize(
    "nm", [np.arange(395.0, 710, 10), np.arange(380.0, 1000, 2), np.arange(400.0, 701, 20)]
)
def test_other_bands_are_resampled(nm):
    np.testing.assert_allclose(conform(slope(nm), VISIBLE).data, slope(NM).data, rtol=1e-5)


def test_a_hot_pixel_goes_and_a_small_bright_object_stays(rng):
    data = rng.integers(90, 110, (200, 200, 4), np.uint16)
    data[50, 50, 1], data[101:111, 101:111] = 65535, 9000
    repaired = repair(Cube(data)).data
    assert 90 <= repaired[50, 50, 1] < 110
    assert (repaired[102:110, 102:110] == 9000).all()


def test_bands_beyond_the_probes_range_are_marked_bad():
    assert conform(slope(NM[3:]), VISIBLE).bad_bands == (0, 1, 2)


@pytest.mark.parametrize("probe", [slope(NM + 250), Cube(np.ones((4, 4, 12))), Cube(np.ones((4, 4)))])
def test_bands_that_cannot_be_matched_are_named_on_both_sides(probe):
    with pytest.raises(HsfaceError) as caught:
        conform(probe, VISIBLE)
    assert str(Bands.of(probe)) in str(caught.value)
    assert "31 bands (400-700 nm)" in str(caught.value)


def test_colour_and_grey_photographs_mix():
    colour = Cube(np.full((2, 2, 3), (200, 100, 0), np.uint8))
    assert conform(colour, Bands(1)).data[0, 0].tolist() == [118]
    assert conform(Cube(np.full((2, 2), 7)), Bands(3)).data[0, 0].tolist() == [7, 7, 7]


def test_binning_averages_values_and_wavelengths_alike():
    coarse = binned(slope(np.arange(400.0, 1000, 3)), 40)
    assert coarse.n_bands == 40
    np.testing.assert_allclose(coarse.data, slope(coarse.wavelengths).data, rtol=1e-5)


def test_a_digest_follows_the_values_and_not_their_type():
    data = np.arange(24).reshape(2, 3, 4)
    assert Cube(data.astype(">u2")).digest() == Cube(np.asfortranarray(data, float)).digest()
    assert Cube(data).digest() != Cube(data.reshape(3, 2, 4)).digest() != Cube(data + 1).digest()
