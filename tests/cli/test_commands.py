import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import hsface


@pytest.fixture
def gallery(tmp_path, samples, cli):
    for person in ("s5", "s6"):
        assert (
            cli("enroll", tmp_path / "gallery", *(samples / person / f"{n}.pgm" for n in (1, 2, 3))).code == 0
        )
    return tmp_path / "gallery"


@pytest.fixture
def bad_files(tmp_path, samples, photo):
    """Each unusable file, with the status that it must give."""
    (tmp_path / "cut.pgm").write_bytes((samples / "s5" / "1.pgm").read_bytes()[:999])
    Image.new("L", (99, 99), 128).save(tmp_path / "blank.png")
    Image.fromarray(np.hstack([photo("s5").data, photo("s6").data])[..., 0]).save(tmp_path / "two.png")
    statuses = {
        "missing.hdr": "error",
        "cut.pgm": "error",
        "blank.png": "no_face",
        "two.png": "several_faces",
    }
    return {str(tmp_path / name): status for name, status in statuses.items()}


def test_help_imports_nothing_heavy():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "hsface", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "identify" in run.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "cv2", "scipy", "sklearn", "numba", "matplotlib"}


def test_a_one_off_identify_imports_nothing_that_it_does_not_use(gallery, samples):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "hsface",
        "identify",
        gallery,
        samples / "s5" / "4.pgm",
    ]
    run = subprocess.run(command, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "match s5" in run.stdout
    assert not imported & {"scipy", "sklearn", "numba", "matplotlib", "huggingface_hub", "fastapi"}
    assert "hsface.station.keys" not in imported  # which only other commands need


def test_the_life_of_a_gallery(gallery, samples, cli):
    known, stranger = samples / "s5" / "4.pgm", samples / "s10" / "1.pgm"
    first, second = cli("identify", gallery, known, stranger, "--json", "--top", 1).records
    assert (first["path"], first["status"], first["name"]) == (str(known), "match", "s5")
    assert (second["status"], second["name"], len(second["candidates"])) == ("unknown", None, 1)
    assert [cli("verify", gallery, name, known).code for name in ("s5", "s6", "nobody")] == [0, 1, 2]
    assert cli("rename", gallery, "s5", "007").code == cli("remove", gallery, "s6").code == 0
    (listed,) = cli("list", gallery, "--json").records
    assert (listed["people"], listed["method"]) == ({"007": 3}, "fusion")


def test_bad_files_get_one_message_each_and_change_nothing(gallery, bad_files, cli):
    before = gallery.read_bytes()
    run = cli("enroll", gallery, *bad_files)
    assert run.code == 2
    lines = [line for line in run.err.splitlines() if "it has no face network" not in line]
    assert sorted(line.partition(": ")[0] for line in lines) == sorted(bad_files)
    assert gallery.read_bytes() == before
    assert cli("enroll", gallery.with_name("new"), *bad_files).code == 2
    assert not gallery.with_name("new").exists()


def test_bad_files_do_not_stop_a_batch(gallery, bad_files, samples, cli):
    good = str(samples / "s6" / "4.pgm")
    run = cli("identify", gallery, good, *bad_files, good, "--json")
    assert run.code == 2
    assert [(r["path"], r["status"]) for r in run.records] == [
        (good, "match"),
        *bad_files.items(),
        (good, "match"),
    ]
    assert [
        cli("identify", gallery, list(bad_files)[-1], "--json", "--face", side).records[0]["name"]
        for side in ("left", "right")
    ] == ["s5", "s6"]


def test_missing_models_are_one_message(gallery, samples, tmp_path):
    before = gallery.read_bytes()
    command = [sys.executable, "-m", "hsface", "enroll", gallery, samples / "s10"]
    run = subprocess.run(
        command, capture_output=True, text=True, env={**os.environ, "HSFACE_MODELS": str(tmp_path)}
    )
    assert run.returncode == 2
    assert run.stderr.count("HSFACE_MODELS") == 1
    assert "Traceback" not in run.stderr
    assert gallery.read_bytes() == before


@pytest.mark.parametrize("name", ["<script>", "=1+1", "'; --", "[red]", "김 철수"])
def test_names_stay_text(gallery, samples, cli, name):
    cli("rename", gallery, "s5", name)
    assert name in cli("list", gallery).out
    assert f"match {name}," in cli("identify", gallery, samples / "s5" / "1.pgm").out


def test_a_path_cannot_drive_the_terminal(gallery, cli):
    assert "\\x1b[2J" in cli("identify", gallery, "\x1b[2J.png").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--method", "magic"], "choose from fusion"),
        (["--set", "magic"], "KEY=VALUE"),
        (["--set", "visible=all"], "no setting 'visible'"),
        (["--face", "middle"], "largest"),
        (["--split", "odd"], "see --split"),
        (["--train", 10], "no probe"),
        (["--fmr", 2], "between 0 and 1"),
        (["--probes", "SAMPLES", "--train", 2], "neither"),
    ],
)
def test_wrong_usage(samples, cli, arguments, message):
    run = cli(
        "evaluate", samples, *(samples if argument == "SAMPLES" else argument for argument in arguments)
    )
    assert (run.code, run.out) == (2, "")
    assert message in run.err


def test_a_report_never_replaces_someone_elses_page(samples, tmp_path, cli):
    (tmp_path / "index.html").write_text("mine")
    assert cli("evaluate", samples, "--report", tmp_path).code == 2
    assert (tmp_path / "index.html").read_text() == "mine"


def test_simulate_convert_info_evaluate_and_bands(samples, tmp_path, cli):
    for person in ("s5", "s6", "s10"):
        (tmp_path / "photos" / person).mkdir(parents=True)
        for number in (1, 2):
            shutil.copy(samples / person / f"{number}.pgm", tmp_path / "photos" / person)
    assert (
        cli(
            "simulate", tmp_path / "photos", tmp_path / "cubes", "--band-set", "500:700:50", "--gallery", 1
        ).code
        == 0
    )
    first = tmp_path / "cubes" / "gallery" / "s5" / "1.hdr"
    assert [cli("convert", first, tmp_path / "part.tif", "--bands", "550-650nm").code for _ in range(2)] == [
        0,
        2,
    ]
    (record,) = cli("info", tmp_path / "part.tif", "--json").records
    assert (record["shape"], record["wavelengths"]) == ([220, 180, 3], [550, 600, 650])
    np.testing.assert_array_equal(hsface.read(tmp_path / "part.tif").data, hsface.read(first).data[..., 1:4])

    split = [tmp_path / "cubes" / "gallery", "--probes", tmp_path / "cubes" / "probe", "--json"]
    fusion, hyperfea = cli(
        "evaluate", *split, "--method=fusion", "--method=hyperfea", "--set", "visible=upper"
    ).records
    assert (fusion["rank1"], hyperfea["settings"]["visible"]) == (1, "upper")
    (study,) = cli("bands", *split, "--subset", "1-2", "--report", tmp_path / "report").records
    assert [band["nm"] for band in study["bands"]] == [500, 550, 600, 650, 700]
    assert study["subsets"][0]["rank1"] == cli("evaluate", *split, "--bands", "1-2").records[0]["rank1"]
    assert (tmp_path / "report" / "by-band.png").is_file()


def test_info_says_what_is_wrong_with_a_dataset(toy_dataset, cli):
    shutil.copy(toy_dataset / "p0" / "0.npy", toy_dataset / "p1" / "copy.npy")
    (toy_dataset / "p2" / "0.npy").write_text("cut off")
    np.save(toy_dataset / "p3" / "0.npy", np.ones((9, 9, 4)))
    run = cli("info", toy_dataset)
    assert run.code == 2
    assert all(
        text in run.out
        for text in ("20 people, 81 cubes", "same content", "p2/0.npy", "differ in their bands")
    )


def test_the_demo(tmp_path, cli, cube):
    (tmp_path / ".hsface-demo").touch()
    hsface.Gallery(tmp_path / "demo.gallery").enroll(cube("s5", 9), "s5")
    run = cli("demo", "--out", tmp_path)
    strangers = [line for line in run.out.splitlines() if "a stranger" in line]
    assert run.code == 0
    assert run.out.count(" match s") >= 14
    assert [line.split()[-1] for line in strangers] == ["unknown"] * 4
    assert [line.split()[-1] for line in run.out.splitlines() if "a print" in line] == ["not_skin"]
    assert "simulated" in (tmp_path / "report" / "index.html").read_text()
    assert hsface.Gallery(tmp_path / "demo.gallery").people["s5"] == 3  # what was enrolled before stays
