import numpy as np

from hsface import Cube
from hsface.acquisition.acquire import acquire
from hsface.acquisition.aligned import align
from hsface.acquisition.bands import binned
from hsface.face.locate import locate
from hsface.imaging.colour import picture_of


def test_mixing_the_bands_around_the_face_alone_gives_the_same_chip(cube):
    small = cube()
    data = np.pad(small.data.repeat(2, axis=2), ((300, 100), (150, 250), (0, 0)), mode="edge")
    large = Cube(data, np.linspace(400, 700, 62))
    face = locate(picture_of(large))
    of_the_part, of_the_whole = (align(one, face).chip for one in (large, binned(large, 40)))
    np.testing.assert_allclose(of_the_part.bands, of_the_whole.bands, atol=0.01 * data.mean())
    assert of_the_part.valid.all()


def test_repairing_the_face_alone_gives_what_repairing_the_frame_does(cube, monkeypatch):
    """The face has a stuck column, a hot pixel and a dead band, and none is in a band that is searched."""
    small = cube(motion=1)
    data = np.pad(small.data.repeat(2, axis=2), ((300, 100), (150, 250), (0, 0)), mode="edge")
    data[:, 240, 11], data[400, 230, 13], data[..., 15] = 60_000, 65_000, 0
    large = Cube(data, np.linspace(400, 700, 62))
    of_the_frame = acquire(large)
    monkeypatch.setattr("hsface.imaging.colour._ENOUGH_VALUES", data.size // 2 + 1)
    of_the_face = acquire(large)
    assert of_the_face.quality.measures["dead_bands"] == of_the_frame.quality.measures["dead_bands"] > 0
    np.testing.assert_allclose(of_the_face.skin.values, of_the_frame.skin.values, atol=0.02)
    assert of_the_face.aligned.chip.bands.max() < 1.1 * of_the_frame.aligned.chip.bands.max()
    np.testing.assert_array_equal(of_the_face.cube.data, of_the_frame.cube.data)
