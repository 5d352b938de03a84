"""What differs between users' systems. `.ci/run` also runs the smoke tests at the oldest and newest versions."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hsface


def run_python(*arguments, stdout=subprocess.PIPE, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, env=os.environ | environment)


@pytest.fixture
def cubes(tmp_path, cube):
    for person in ("s5", "s6", "s10"):
        for number in (1, 2):
            hsface.write(cube(person, number), tmp_path / "cubes" / person / f"{number}.hdr")
    return tmp_path / "cubes"


def test_smoke_enrol_and_identify(tmp_path, samples, cli):
    assert cli("enroll", tmp_path / "gallery", *samples.glob("s[56]/[123].pgm"), "--jobs", 2).code == 0
    known, stranger = cli(
        "identify", tmp_path / "gallery", samples / "s5/4.pgm", samples / "s10/1.pgm", "--json"
    ).records
    assert (known["status"], known["name"], stranger["status"]) == ("match", "s5", "unknown")


def test_smoke_evaluate_and_inspect(tmp_path, cubes, cli):
    methods = [f"--method={name}" for name in ("fusion", "mnf-hog-crc", "hyperfea", "fsbemd")]
    run = cli(
        "evaluate", cubes, *methods, "--split=first", "--jobs=1", "--json", "--report", tmp_path / "report"
    )
    assert (run.code, len(run.records)) == (0, 4), run.err
    assert (tmp_path / "report/roc.png").read_bytes().startswith(b"\x89PNG")
    assert cli("inspect", cubes / "s5/1.hdr", "--out", tmp_path / "a.html").code == 0
    assert "data:image/png" in (tmp_path / "a.html").read_text("utf-8")


def test_smoke_bm3d(rng):
    assert np.abs(hsface.bm3d(50 + rng.normal(size=(30, 30)), 1) - 50).mean() < 0.2


def test_compiled_code_runs_where_no_cache_can_be_written(tmp_path):
    # A file in the way of each folder stops root too, which permissions would not.
    shutil.copytree(
        Path(hsface.__file__).parent, tmp_path / "hsface", ignore=shutil.ignore_patterns("__pycache__")
    )
    (blocker := tmp_path / "hsface/imaging/__pycache__").touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocker / "home"))
    code = (
        "import numpy as np, hsface, hsface.imaging.bm3d;"
        "print(hsface.__file__, hsface.bemd(np.random.default_rng(0).random((20, 20)), modes=2).shape)"
    )
    run = run_python("-c", code, PYTHONPATH=str(tmp_path), **homes)
    assert run.stdout.decode().strip() == f"{tmp_path / 'hsface/__init__.py'} (3, 20, 20)", run.stderr


def test_a_name_outside_the_code_page_is_spelt_out(tmp_path):
    np.save(tmp_path / "안나é.npy", np.zeros((9, 9, 2)))
    run = run_python("-m", "hsface", "info", tmp_path / "안나é.npy", PYTHONIOENCODING="cp1252")
    assert (run.returncode, run.stderr) == (0, b"")
    assert b"\\uc548\\ub098\xe9.npy: 9 x 9" in run.stdout


WITH_A_FAULT = """
import hsface.cli, hsface.io

def fail(*_):
    raise {kind}("the cause")

hsface.io.scan = fail
hsface.cli.main()
"""


@pytest.mark.parametrize("kind", ["ZeroDivisionError", "EOFError"])
def test_an_unexpected_failure_is_not_taken_for_a_stranger(kind):
    command = ["-c", WITH_A_FAULT.format(kind=kind), "info", "a.hdr"]
    run = run_python(*command, HSFACE_DEBUG="")
    assert run.returncode == 70
    assert f"unexpected failure: {kind}: the cause" in run.stderr.decode()
    assert b"Traceback" not in run.stderr
    assert b"in fail" in run_python(*command, HSFACE_DEBUG="1").stderr


def test_a_closed_pipe_is_not_taken_for_a_stranger():
    reader, writer = os.pipe()
    os.close(reader)
    run = run_python("-m", "hsface", "--version", stdout=writer, PYTHONUNBUFFERED="1")
    os.close(writer)
    assert (run.returncode, run.stderr) == (141, b"")
