"""From the settings `embedder` and `embedder_input` to a face network that is fit for use."""

import logging
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

from hsface.embedders import onnx_file, sface
from hsface.embedders.network import DLIB, Network, OnnxInput
from hsface.errors import ModelError

EmbedderInput = Literal["auto", "unscaled", OnnxInput]

_log = logging.getLogger(__name__)
_MIN_SEPARATION = 3.5  # plain pixels reach about 2.5, and real networks over 5


def load_network(embedder: str, embedder_input: EmbedderInput = "auto") -> Network:
    """`embedder` is "sface" or a file's path. The file is read again only if it has changed."""
    path = _sface_path() if embedder == "sface" else Path(embedder)
    try:
        status = path.stat()
        checksum, declared = _describe(
            path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        )
    except OSError as error:
        cause = f"{error.strerror}. The embedder is sface, none, or an ONNX or dlib network's file"
        raise ModelError(cause, "no_network", path) from error
    if embedder == "sface" and checksum != sface.SHA256:
        raise ModelError(f"{path}: this is not SFace, since it has the wrong checksum")
    if declared is None:
        return _network(path, checksum, DLIB, None)
    convention = _usual_input(path, checksum, declared) if embedder_input == "auto" else embedder_input
    return _network(path, checksum, convention, declared)


def embedder_checksum(embedder: str) -> str:
    """What identifies a network, wherever its file lies. It does not fetch SFace."""
    return sface.SHA256 if embedder == "sface" else load_network(embedder).checksum


def require_good_network(network: Network, *, is_spectral: bool = False) -> None:
    """For a new gallery or an evaluation. It also says what input an ONNX file of the user's own is given.

    A spectral network cannot be tried, since the sample faces have no bands.
    """
    is_own_onnx = network.declared and network.checksum != sface.SHA256
    if not is_spectral and network.separation < _MIN_SEPARATION:
        raise ModelError(
            f"{network.path}: this network cannot tell the sample faces apart: one person's lie only "
            f"{network.separation:.1f} standard deviations closer than strangers', "
            f"and {_MIN_SEPARATION} are needed" + (f". {_input_note(network)}" if is_own_onnx else "")
        )
    if is_own_onnx:
        _announce_input(network)


@cache
def default_embedder(*, announce: bool = True) -> str | None:
    """SFace, or None if it cannot be had. Then one line says so, once in a process."""
    if (problem := _sface_problem()) is None:
        return "sface"
    if announce:
        _log.warning(
            "%s, so this goes on without a face network: expect many more unknowns in other light or on another day. "
            "To add one to a gallery later: rebuild it with the embedder sface, or a network's file",
            problem,
        )
    return None


@lru_cache(maxsize=8)
def _describe(path: Path, file_state: tuple[int, ...]) -> tuple[str, onnx_file.Declared | None]:
    is_dlib = path.suffix.lower() == ".dat"
    return (onnx_file.file_checksum(path), None) if is_dlib else onnx_file.describe(path)


def _usual_input(path: Path, checksum: str, declared: onnx_file.Declared) -> OnnxInput:
    """What the makers of such a file give it. It cannot be measured, since a wrong input may do as well."""
    if checksum == sface.SHA256 or declared.scales_its_input or declared.dtype == "uint8":
        return "rgb:0..255"
    return "bgr:-1..1" if "adaface" in path.name.lower() else "rgb:-1..1"


def _input_note(network: Network) -> str:
    order, _, values = network.convention.partition(":")
    what = "the aligned bands" if network.n_bands else order.upper()
    given = f"{what} from {values.replace('..', ' to ')}" if values else f"{what} as they are"
    return f"It is given {given}: the setting embedder_input={network.convention} can be changed"


@cache
def _announce_input(network: Network) -> None:
    _log.warning("%s is the face network. %s", network.path.name, _input_note(network))


@cache
def _sface_problem() -> str | None:
    try:
        require_good_network(load_network("sface"))
    except ModelError as error:
        return str(error).rstrip(".")
    return None


_sface_path = cache(sface.sface_path)
_network = lru_cache(maxsize=8)(Network)  # so that each is loaded and measured once
