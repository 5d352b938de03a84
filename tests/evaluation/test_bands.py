from itertools import combinations

import numpy as np
import pytest

import hsface
from hsface import Protocol, ReadOptions
from hsface.evaluation.bands import search
from hsface.evaluation.bands.filters import FilterCamera, FilterReader
from hsface.evaluation.bands.merit import Separation
from hsface.evaluation.run import Bench
from hsface.io import Capture
from hsface.pipeline.workers import Workers

PLANTED = [9, 17, 27]


def test_planted_bands_are_found_and_lead_on_other_people(cube, tmp_path, cli, rng):
    """Everybody has one face and one skin, and differs only in three bands."""
    face = cube("s5", 1)
    for person in range(20):
        gains = np.ones(31)
        gains[PLANTED] = np.exp(rng.normal(0, 0.08, 3))
        for number in (1, 2):
            data = face.data * gains * rng.normal(1, 0.004, 31) * rng.normal(1, 0.02, face.data.shape)
            hsface.write(
                hsface.Cube(data.astype(np.float32), face.wavelengths),
                tmp_path / f"cubes/p{person}/{number}.hdr",
            )
    options = ("--select=4", "--method=spectral-angle", "--split=first", "--jobs=1", "--json")
    run = cli("bands", tmp_path / "cubes", *options, "--report", tmp_path / "report")
    (record,) = run.records
    assert set(record["selected"]) > {index + 1 for index in PLANTED}
    assert record["wavelengths"] == [390 + 10 * band for band in record["selected"]]
    assert (
        len(record["chosen_on"])
        == len(record["measured_on"])
        == len({*record["chosen_on"]} - {*record["measured_on"]})
        == 10
    )
    selected, even, drawn, _ = record["sets"]
    assert selected["separation_interval"][0] < selected["separation"] < selected["separation_interval"][1]
    assert min(even["lead_interval"][0], drawn["lead"]) > 0
    assert "490, " in (tmp_path / "report" / "tables" / "selected.csv").read_text()


def test_the_clean_band_that_shows_the_face_is_found(rng):
    looks = rng.normal(size=(8, 200)).repeat(3, axis=0)
    detail = rng.normal(size=(24, 10, 200))
    detail[:, 6] += looks
    detail[:, 2] += 1.1 * looks  # a little clearer, but too noisy to find a face in
    levels = {"signal": np.ones(10), "noise": np.where(np.arange(10) == 2, 0.4, 0.02)}
    templates = [{"detail": own, "spectrum": rng.normal(0, 0.01, 10), **levels} for own in detail]
    assert search.grow(Separation(templates, np.arange(8).repeat(3)), range(10), 1) == (6,)


def test_exchanges_reach_the_best_set_where_growing_does_not():
    def merit(chosen):
        return 3 * (0 in chosen) + 2 * (1 in chosen) + 2 * (2 in chosen) + 5 * ({1, 2} <= set(chosen))

    grown = search.grow(merit, range(6), 2)
    assert grown != search.improve(merit, range(6), grown) == max(combinations(range(6), 2), key=merit)


def test_pictures_steer_the_choice(cube):
    """These pictures are skin in all bands but one, so that band must be taken."""
    captures = []
    for person in ("s5", "s6", "s10"):
        captures += [Capture(person, person, cube=cube(person, number)) for number in (1, 2)]
    for capture in captures[::2]:
        data = capture.cube.data.astype(np.float32)
        data[..., 12] *= 0.2
        captures.append(
            Capture(
                "picture", capture.person, role="attack", cube=hsface.Cube(data, capture.cube.wavelengths)
            )
        )
    bench = Bench(captures, Protocol(), ReadOptions(), Workers(1))
    camera = FilterCamera.of(bench, 6, None)
    with_pictures, without = (
        search.choose_bands(bench, hsface.Fusion(skin_check=flag), camera, 6) for flag in (True, False)
    )
    assert (12 in with_pictures[0], with_pictures[1]) == (True, True)
    assert (12 in without[0], without[1]) == (False, False)


def test_a_filter_passes_half_at_half_its_width(rng):
    nm, responses = np.arange(400.0, 701, 10), []
    for line in (550, 570):
        data = rng.random((8, 8, 1)) * (1e-6 + (nm == line))
        cube = FilterReader(indices=(3, 15), width=40, n_bands=31)(hsface.Cube(data, nm)).cube
        responses.append(cube.data[..., 1].sum() / data.sum())
    assert cube.wavelengths.tolist() == [430, 550]
    assert responses[1] / responses[0] == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--select=2"], "from 1 to 1"),
        (["--select=1", "--width=20"], "needs wavelengths"),
        (["--select=1", "--width=-3"], "above zero"),
        (["--width=20"], "goes with --select"),
        (["--select=1", "--subset=1"], "choose one"),
        (["--select=1"], "too few captures show a usable face"),
    ],
)
def test_what_cannot_be_selected(toy_dataset, cli, options, message):
    run = cli("bands", toy_dataset, "--jobs=1", *options)
    assert (run.code, run.out) == (2, "")
    assert message in run.err.splitlines()[-1]
