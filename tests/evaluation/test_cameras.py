"""The colour camera, the exported faces, and the baselines on a network."""

import csv

import numpy as np
import pytest

import hsface
from hsface import Cube, HsfaceError, Protocol, evaluate
from hsface.classifiers.nearest import People
from hsface.evaluation.colour_camera import ColourReader
from hsface.face.crop import crop_bands
from hsface.methods import create

FOUR = ("s5", "s6", "s10", "s12")


def shaken(cube):
    """Each band lies a third of a pixel further to the right."""
    bands = [np.roll(band, round(index / 3) - 5, axis=1) for index, band in enumerate(cube.stack)]
    return Cube.from_stack(np.array(bands), cube.wavelengths)


def agreement(one, other):
    """Of the edges."""
    return np.corrcoef(*(np.diff(picture.astype(float), axis=1).ravel() for picture in (one, other)))[0, 1]


def test_registration_brings_the_bands_together(cube):
    """Even in a still cube, two bands' edges agree only in part. So the still cube is the measure."""

    def of_bands(capture, register):
        crop = crop_bands(capture, "only", (64, 64), register=register)[:, 8:56, 12:52]
        return agreement(crop[12], crop[28])

    def of_colours(capture):
        picture = ColourReader()(capture).cube.data[60:160, 50:130]
        return agreement(picture[..., 0], picture[..., 2])

    moving = shaken(still := cube(motion=0, noise=0.1))
    assert of_bands(moving, False) < 0.5 < 0.85 < 0.98 * of_bands(still, False) < of_bands(moving, True)
    unregistered = moving.data[60:160, 50:130]
    assert agreement(unregistered[..., 17:23].sum(2), unregistered[..., 3:9].sum(2)) < 0.4
    assert of_colours(moving) > 0.98 * of_colours(still) > 0.75


def test_exported_faces_are_registered_and_aligned(cube, tmp_path, cli):
    moving = shaken(cube(motion=0, noise=0.1))
    hsface.write(moving, tmp_path / "in" / "=ada" / "1.hdr")
    hsface.write(cube("s6", mask=True), tmp_path / "in" / "bob" / "1.hdr")
    hsface.write(cube(motion=0, noise=0.1), tmp_path / "in" / "still" / "1.hdr")
    np.save(tmp_path / "in" / "bob" / "2.npy", np.ones((64, 64, 5)))
    run = cli("export", tmp_path / "in", tmp_path / "out", "--size=96")
    assert (run.code, "2.npy: no face" in run.err) == (2, True)
    with (tmp_path / "out" / "manifest.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [(row["person"], row["mask"]) for row in rows] == [("'=ada", "0"), ("bob", "1"), ("still", "0")]
    assert rows[0]["source"] == str(tmp_path / "in" / "=ada" / "1.hdr")
    face, masked, still = (dict(np.load(tmp_path / "out" / row["path"])) for row in rows)
    assert face["cube"].shape == (96, 96, 31)
    of_moving, of_still = (
        agreement(*(one["cube"][20:80, 20:76, b] for b in (12, 28))) for one in (face, still)
    )
    assert of_moving > 0.97 * of_still > 0.65
    assert of_moving > 0.7
    eyes = face["landmarks"][[[33, 133], [362, 263]]].mean(axis=1) * 112 / 96
    np.testing.assert_allclose(eyes, [[38.3, 51.7], [73.5, 51.5]], atol=3)  # ArcFace's template
    assert (face["visible"][80, 48], masked["visible"][80, 48], masked["visible"][30, 48]) == (
        True,
        False,
        True,
    )
    again = hsface.scan(tmp_path / "out" / "manifest.csv").captures[0]
    assert (again.person, list(hsface.read(again.path).wavelengths)) == ("=ada", list(moving.wavelengths))
    assert "already exists" in cli("export", tmp_path / "in", tmp_path / "out").err


def test_the_colour_camera_gathers_light_and_sees_no_infrared(cube, rng):
    flat = Cube(rng.normal(100, 10, (64, 64, 31)), np.linspace(400, 700, 31))
    light = (ColourReader()(flat).cube.data / 255) ** 2.2
    assert (light.std(axis=(0, 1)) / light.mean(axis=(0, 1))).max() < 0.1 / 3
    with pytest.raises(HsfaceError, match="lacks the visible bands"):
        ColourReader()(cube(band_set="nir"))


def test_against_rgb_pairs_recognition_and_pictures(cube):
    captures = [(cube(person, number), person) for person in FOUR for number in (1, 4)]
    pictures = [(cube(person, 1, picture="print"), person) for person in FOUR]
    spectral, rgb = evaluate(
        captures, "fusion", Protocol("first"), attacks=pictures, against_rgb=True, jobs=1
    )
    assert (spectral.summary["apcer"], rgb.summary["apcer"]) == ({"attack": 0}, {"attack": None})
    assert rgb.extracted[0].bands.is_photograph
    found = {one.figure: one for one in hsface.differences([spectral, rgb])}
    assert (found["rank1"].method, found["rank1"].other) == (
        "fusion (no network, spectral)",
        "fusion (no network, rgb)",
    )
    assert found["attack_match_rate"].difference <= -0.75
    assert "match_rate" in found


def test_results_on_other_files_of_the_same_people_pair_and_say_how_they_differ(
    toy_dataset, toy_method, tmp_path
):
    for path in toy_dataset.glob("*/*.npy"):
        (target := tmp_path / "grey" / path.parent.name).mkdir(parents=True, exist_ok=True)
        np.save(target / f"other-{path.name}", np.load(path)[..., 0])
    both, one = (evaluate(folder, toy_method, jobs=1) for folder in (toy_dataset, tmp_path / "grey"))
    found = hsface.differences([both, one])[0]
    assert (found.method, found.other) == ("pixels (2 bands (no wavelengths))", "pixels (1 band (grey))")
    assert found.difference == pytest.approx(both.rank1[0] - one.rank1[0])


@pytest.mark.parametrize("name", ["network", "band-network"])
def test_the_baselines_on_a_network_name_people(name, cube, dlib_file, tmp_path):
    gallery = hsface.Gallery(
        tmp_path / "gallery",
        name,
        settings={"embedder": dlib_file} | ({"groups": 2} if "band" in name else {}),
    )
    for person in FOUR:
        gallery.enroll(cube(person, 1), person)
    reopened = hsface.Gallery(tmp_path / "gallery")
    assert [reopened.identify(cube(person, 4)).candidates[0].name for person in FOUR] == list(FOUR)
    with pytest.raises(HsfaceError, match="needs a face network"):
        evaluate([(cube(person), person) for person in FOUR * 2], name)


def test_band_weights_follow_the_bands_that_tell_people_apart(rng):
    labels = np.repeat(np.arange(20), 3)
    embeddings = rng.normal(size=(20, 3, 16))[labels] + rng.normal(size=(60, 3, 16)) * np.array(
        [[8], [0.5], [1.5]]
    )
    method = create("band-network")
    method.train(
        {"embeddings": embeddings / np.linalg.norm(embeddings, axis=2, keepdims=True)}, People(labels)
    )
    assert method.weights_[1] > 2 * method.weights_[2] > 2 * method.weights_[0] >= 0
    assert method.weights_.sum() == pytest.approx(1)


def test_held_out_people_train_once_a_fold_and_are_never_tested(toy_dataset, toy_method):
    lessons = []

    class Learner(type(toy_method)):
        def train(self, templates, people):
            lessons.append(len(people))

    result = evaluate(toy_dataset, Learner(), Protocol("kfold", folds=4, hold_out=True), jobs=1)
    assert lessons == [15] * 4
    assert sorted(attempt.capture for attempt in result.probes) == [n for n in range(80) if n % 4]
    for attempt in result.probes + result.left_out:
        assert not {result.captures[index].person for index in attempt.split.training} & {
            result.captures[index].person for index in [attempt.capture, *attempt.split.gallery]
        }
    assert result.left_out


def test_failures_to_enrol_and_to_acquire_stand_beside_the_rates(toy_dataset, toy_method):
    for name in ("p0/0", "p1/1", "p1/2", "p2/3"):
        (toy_dataset / f"{name}.npy").write_bytes(b"damaged")
    result = evaluate(toy_dataset, toy_method, Protocol("first"), jobs=1)
    assert [result.summary[f"failure_to_{step}"] for step in ("enrol", "acquire")] == pytest.approx(
        [1 / 20, 3 / 60]
    )
    assert all(heading in hsface.as_html(result) for heading in ("FNMR at FMR 1", "FTE", "FTA"))
    before = result.summary["data_sha256"]
    np.save(toy_dataset / "p5" / "0.npy", np.load(toy_dataset / "p5" / "0.npy") + 1)
    assert evaluate(toy_dataset, toy_method, Protocol("first"), jobs=1).summary["data_sha256"] != before
    assert result.summary["libraries"]["numpy"] == np.__version__


def test_a_name_goes_to_the_colour_twin_and_a_file_has_none(cube, tmp_path, rng, cli):
    paths = [tmp_path / "cubes" / person / f"{number}.hdr" for person in FOUR[:2] for number in (1, 4)]
    for path in paths:
        hsface.write(cube(path.parent.name, int(path.stem)), path)
    np.savez(tmp_path / "mine.npz", paths=list(map(str, paths)), embeddings=rng.normal(size=(4, 8)))
    rows = ("--embeddings", tmp_path / "mine.npz", "--label=fusion=F", "--against-rgb")
    run = cli("evaluate", tmp_path / "cubes", *rows, "--split=first", "--json", "--jobs=1")
    assert [record["label"] for record in run.records] == ["F (spectral)", "F (rgb)", "mine"]
    assert "mine gets no colour twin" in run.err
