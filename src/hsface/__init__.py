"""Face recognition from hyperspectral cubes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hsface.cube import Cube as Cube
    from hsface.errors import HsfaceError as HsfaceError
    from hsface.evaluation.protocols import Protocol as Protocol
    from hsface.evaluation.run import evaluate as evaluate
    from hsface.gallery import Gallery as Gallery
    from hsface.imaging.bemd import bemd as bemd
    from hsface.imaging.bm3d import bm3d as bm3d
    from hsface.imaging.mnf import mnf as mnf
    from hsface.io import ReadOptions as ReadOptions
    from hsface.io import read as read
    from hsface.io import write as write
    from hsface.methods.base import Comparison as Comparison
    from hsface.methods.base import Method as Method
    from hsface.methods.fsbemd import Fsbemd as Fsbemd
    from hsface.methods.fusion import Fusion as Fusion
    from hsface.methods.hyperfea import HyperFea as HyperFea
    from hsface.methods.mnf_hog_crc import MnfHogCrc as MnfHogCrc
    from hsface.report.bench import write_report as write_report

__version__ = "0.1.0"

# Imported on first use, so that `hsface --help` loads no numerical library.
_HOMES = {
    "Comparison": "methods.base",
    "Cube": "cube",
    "Fsbemd": "methods.fsbemd",
    "Fusion": "methods.fusion",
    "Gallery": "gallery",
    "HsfaceError": "errors",
    "HyperFea": "methods.hyperfea",
    "Method": "methods.base",
    "MnfHogCrc": "methods.mnf_hog_crc",
    "Protocol": "evaluation.protocols",
    "ReadOptions": "io",
    "bemd": "imaging.bemd",
    "bm3d": "imaging.bm3d",
    "evaluate": "evaluation.run",
    "mnf": "imaging.mnf",
    "read": "io",
    "write": "io",
    "write_report": "report.bench",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hsface' has no attribute {name!r}")
    return getattr(import_module(f"hsface.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
