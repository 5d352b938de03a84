import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import hsface
from hsface.cli import main
from hsface.downloads import cache_folder, sample_faces
from hsface.simulation.simulator import BAND_SETS, Simulator

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"

# The same results with or without the hub: a test that wants a face network names one.
os.environ |= {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": os.devnull}
# A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the real data in ../shared/data")
    return SHARED


@pytest.fixture(scope="session")
def cave(shared):
    return hsface.read(shared / "cave" / "face_ms")


@pytest.fixture(scope="session")
def samples():
    """Thirteen folders of ten real photographs each."""
    return sample_faces()


@pytest.fixture(scope="session")
def people(samples):
    return sorted(path.name for path in samples.iterdir())


@pytest.fixture(scope="session")
def photo(samples):
    return lambda person="s5", number=1: hsface.read(samples / person / f"{number}.pgm")


@pytest.fixture(scope="session")
def cube(photo):
    """Makes a simulated cube of a sample face."""

    @cache
    def make(person="s5", number=1, band_set="visible", **camera):
        return Simulator(BAND_SETS[band_set], **camera)(photo(person, number), person)

    return make


@pytest.fixture(scope="session")
def dlib_file():
    """dlib's ResNet. The package that holds a copy cannot be imported, so the file is found by its path."""
    package = Path(find_spec("face_recognition_models").origin).parent
    return str(package / "models" / "dlib_face_recognition_resnet_model_v1.dat")


@pytest.fixture(scope="session")
def onnx_file():
    """A real MobileFaceNet, of SFace's family, which takes RGB from -1 to 1. It is made once, into the cache."""
    path, tool = (
        cache_folder() / "tests" / "mobilefacenet.onnx",
        SHARED.parent / "tools" / "make_test_network.py",
    )
    if not path.exists():
        if not tool.exists():
            pytest.skip("needs ../shared/tools/make_test_network.py")
        if not (shutil.which("npm") and find_spec("tflite")):
            (pytest.fail if os.environ.get("CI") else pytest.skip)("the test network needs npm and tflite")
        path.parent.mkdir(parents=True, exist_ok=True)
        own = path.with_suffix(f".{os.getpid()}.onnx")  # another test process may be making it too
        subprocess.run([sys.executable, tool, own], check=True)
        own.replace(path)
    return str(path)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def toy_method():
    """A method that needs no face: a capture's pixels are its template."""

    class Pixels(hsface.Method):
        name = "pixels"
        needs_face = False

        def extract(self, cube):
            return {"pixels": cube.data.astype(np.float32) - 100}

    return Pixels()


@pytest.fixture
def toy_dataset(tmp_path, rng):
    """Twenty people of four small noisy cubes each, which `toy_method` mostly tells apart."""
    for person in range(20):
        look = rng.normal(100, 10, (6, 6, 2))
        (tmp_path / "toy" / f"p{person}").mkdir(parents=True)
        for number in range(4):
            np.save(tmp_path / "toy" / f"p{person}" / f"{number}.npy", look + rng.normal(0, 14, look.shape))
    return tmp_path / "toy"


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process. Any exception but an exit fails the test."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return Run(ended.value.code or 0, *capsys.readouterr())

    return run
