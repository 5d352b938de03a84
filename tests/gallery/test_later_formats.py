"""These galleries were made from drawings by hsface 0.2.0 to 0.5.0, and are never made again."""

import json
import shutil
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest

from hsface import Cube, Gallery
from hsface.acquisition.acquire import acquire
from hsface.gallery.store import Store
from hsface.simulation.drawing import sketches
from hsface.skin.model import skin_reflectance
from hsface.skin.sample import SkinSample

FILES = sorted(Path(__file__).parent.glob("format[2345]/*.sqlite"))
FORMAT_3 = Path(__file__).with_name("format3")
DRAWINGS = (2, 10)


def drawn(number, noise=0.0):
    nm = np.arange(420.0, 701, 20)
    freckles = 1 + 0.4 * cv2.GaussianBlur(np.random.default_rng(number).normal(size=(192, 160)), (0, 0), 2)
    light = np.abs(sketches(1)[0] * freckles)[..., None] ** 2.2 * skin_reflectance(
        nm, melanin=0.05 + 0.1 * (number % 3)
    )
    return Cube(light * np.random.default_rng(0).normal(1, noise, light.shape), nm)


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_it_opens_whole_and_takes_new_captures(file, tmp_path, request):
    path = Path(shutil.copy(file, tmp_path))
    networks = [request.getfixturevalue(f"{kind}_file") for kind in ("dlib", "onnx") if kind in file.stem]
    gallery = Gallery(path, settings={"embedder": networks[0]} if networks else {})
    with closing(sqlite3.connect(path)) as db:
        written = db.execute("SELECT id, person, digest, record, skin, template FROM captures").fetchall()

        layout = [
            (name, dtype, tuple(shape))
            for name, dtype, shape in json.loads(db.execute("SELECT json FROM recipe").fetchone()[0])[
                "arrays"
            ]
        ]

    def check():
        contents = Store(path).contents()
        for index, (row, old) in enumerate(zip(contents.rows, written, strict=False)):
            assert row[:4] == old[:4]
            template, sample = np.frombuffer(old[5], layout)[0], SkinSample.from_bytes(row.skin)
            for key in set(template.dtype.names) - {"variances"}:
                np.testing.assert_array_equal(contents.templates[key][index], template[key])
            assert not (contents.templates["variances"][index] < template["variances"]).any()
            np.testing.assert_array_equal(contents.templates["scene"][index, :15], sample.scene.values[0])
            kept = [
                sample.wavelengths,
                sample.values,
                *sample.scene.values,
                *(sample.shading.values if sample.shading else []),
            ]
            assert all(np.array(one, "<f4").tobytes() in old[4] for one in kept)
        assert [bool(gallery.portrait(n)) for n in (1, 2)] == ["templates-only" not in file.stem] * 2
        for number in DRAWINGS:
            answer = gallery.identify(drawn(number, noise=0.01))
            assert (answer.candidates[0].name, answer.skin) == (f"drawing {number}", "passed")
            assert answer.likeness > answer.needed

    check()
    assert path.read_bytes() == file.read_bytes()
    assert gallery.enroll([drawn(3)], "drawing 3") == 1
    assert gallery.description["format_version"] == 5
    assert gallery.remove("drawing 3") == 1
    check()


def in_dim_violet(number, seed):
    """With noise that is clipped at zero, and that is four times the skin's light in the first band."""
    clean = drawn(number)
    sigmas = np.median(clean.data[80:130, 60:100], axis=(0, 1)) * np.geomspace(4, 0.01, clean.n_bands)
    noise = sigmas * np.random.default_rng(seed).normal(size=clean.data.shape)
    return Cube((clean.data + noise).clip(0), clean.wavelengths)


def test_spectra_that_clipping_lifted_are_known_to_be_unsure():
    gallery = Gallery(Path(__file__).with_name("dim-format4.sqlite"))  # of in_dim_violet(2, seed=0)
    (stored,), clean = gallery.skin_samples(), acquire(drawn(2)).skin
    errors = stored.values - clean.values - np.median(stored.values - clean.values)
    assert errors[0] > 0.5
    assert (np.abs(errors) < 2 * np.sqrt(stored.variances) + 0.01).all()
    assert gallery.identify(in_dim_violet(2, seed=1)).name == "drawing 2"


@pytest.mark.parametrize(("offset", "fmr"), [(1.4, 0.1), (-0.8, 0.1), (-0.8, 0.001)])
def test_an_old_calibration_holds_only_where_it_was_stricter(offset, fmr, tmp_path, caplog):
    calibrated, plain = (
        Path(shutil.copy(FORMAT_3 / f"{n}.sqlite", tmp_path)) for n in ("fusion-calibrated", "fusion")
    )
    with closing(sqlite3.connect(calibrated)) as db, db:
        state = json.loads(db.execute("SELECT json FROM state").fetchone()[0])
        state["calibration"] |= {"offset": offset, "fmr": fmr}
        db.execute(
            "UPDATE state SET json = ?, crc = ?", (text := json.dumps(state), zlib.crc32(text.encode()))
        )
    usual = Gallery(plain).identify(drawn(2), fmr=fmr if offset > 0 else min(fmr, 0.01)).needed
    for _ in ("as it is", "migrated"):
        assert Gallery(calibrated).identify(drawn(2)).needed - usual == pytest.approx(
            max(offset, 0), rel=0.25
        )
        Gallery(calibrated).rename("drawing 2", "drawing 2", merge=True)
    assert ("has lapsed" in caplog.text) == (offset < 0)


def test_the_calibrations_of_format_4_are_kept():
    stored = Gallery(FORMAT_3.with_name("format4") / "fusion-calibrated.sqlite").description
    assert (stored["calibration"]["fmr"], stored["calibration"]["captures"]) == (0.1, 13)
    assert stored["skin_calibration"]["camera_skin"]["people"] > 0


@pytest.mark.parametrize("offset", [1.5, -2.5])
def test_format_4_keeps_only_a_raised_skin_threshold(offset, tmp_path, caplog):
    path = Path(shutil.copy(FORMAT_3.with_name("format4") / "fusion-calibrated.sqlite", tmp_path))
    with closing(sqlite3.connect(path)) as db, db:
        state = json.loads(db.execute("SELECT json FROM state").fetchone()[0])
        state["skin_calibration"]["offset"] = offset
        db.execute(
            "UPDATE state SET json = ?, crc = ?", (text := json.dumps(state), zlib.crc32(text.encode()))
        )
    for _ in ("as it is", "migrated"):
        kept = Store(path).contents().skin_calibration
        assert (kept.offset, kept.camera_skin.values) == (
            max(offset, 0),
            state["skin_calibration"]["camera_skin"]["values"],
        )
        Gallery(path).rename("drawing 2", "drawing 2", merge=True)
    assert ("has lapsed" in caplog.text) == (offset < 0)


def test_a_gallery_of_0_2_0_keeps_the_input_that_made_its_embeddings(onnx_file, tmp_path):
    """That release took the range that set the sample faces furthest apart, and did not record it."""
    path = Path(shutil.copy(FORMAT_3 / "fusion-onnx.sqlite", tmp_path))
    with closing(sqlite3.connect(path)) as db, db:
        recipe = json.loads(db.execute("SELECT json FROM recipe").fetchone()[0])
        del recipe["settings"]["embedder_input"]
        recipe["fingerprint"] = recipe["fingerprint"].partition(" taking")[0]
        db.execute(
            "UPDATE recipe SET json = ?, crc = ?", (text := json.dumps(recipe), zlib.crc32(text.encode()))
        )
    # A name for which today's rule would choose BGR.
    gallery = Gallery(path, settings={"embedder": shutil.copy(onnx_file, tmp_path / "adaface.onnx")})
    assert gallery.method.embedder_input == "rgb:-1..1"
    assert gallery.enroll([drawn(3)], "drawing 3") == 1
    assert gallery.identify(drawn(2, noise=0.01)).candidates[0].name == "drawing 2"
