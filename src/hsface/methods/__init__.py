"""The recognition methods, by the names that the command line and galleries use."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from hsface.errors import HsfaceError

if TYPE_CHECKING:
    from hsface.methods.base import Method

DEFAULT = "fusion"
REGISTRY = {
    "fusion": "fusion.Fusion",
    "mnf-hog-crc": "mnf_hog_crc.MnfHogCrc",
    "hyperfea": "hyperfea.HyperFea",
    "fsbemd": "fsbemd.Fsbemd",
    "spectral-angle": "baselines.SpectralAngle",
    "spectral-signature": "baselines.SpectralSignature",
    "eigenfaces": "baselines.Eigenfaces",
    "gabor-3d": "baselines.Gabor3d",
    "pls": "baselines.Pls",
    "log-polar-crc": "baselines.LogPolarCrc",
    "band-fusion-pls": "baselines.BandFusionPls",
}


def create(name: str, settings: Mapping[str, Any] | None = None) -> "Method":
    """The method of this name. Settings may be given as text."""
    if name not in REGISTRY:
        raise HsfaceError(f"there is no method {name!r}: choose from {', '.join(REGISTRY)}")
    module, _, class_name = REGISTRY[name].partition(".")
    method: Method = getattr(import_module(f"hsface.methods.{module}"), class_name)()
    return method.with_settings(settings or {})
