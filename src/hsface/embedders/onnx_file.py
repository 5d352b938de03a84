"""An ONNX network: what its file declares, and running it.

Importing the onnx package takes longer than identifying a face, so what a file declares is cached by its checksum.
"""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from hsface.embedders.cache import remembered
from hsface.errors import ModelError

_USUAL_SIDE = 112
_LEAVE_VALUES_ALONE = ("Identity", "Cast", "Transpose", "QuantizeLinear", "DequantizeLinear")


@dataclass(frozen=True)
class Declared:
    """A network's input and output.

    Attributes
    ----------
    output : str
        The first that is a vector. Others may be its length, or scores for the people that it was trained on.
    scales_its_input : bool
        Whether it starts by subtracting and then multiplying or dividing, as MXNet's exports do.
    external_files : tuple of str
        The files that hold its weights, if it does not hold them itself.
    runs_in_opencv : bool
        Whether OpenCV gives what onnxruntime does. It starts sooner, and is quicker on small networks.
    """

    input: str
    dtype: str
    batch: int
    channels: int
    rows: int
    cols: int
    is_channels_last: bool
    scales_its_input: bool
    external_files: tuple[str, ...]
    output: str = ""
    runs_in_opencv: bool = False

    def as_input(self, face: np.ndarray) -> np.ndarray:
        """A face of (rows, cols, channels), in the shape and number type that the network takes."""
        planes = face if self.is_channels_last else face.transpose(2, 0, 1)
        return np.ascontiguousarray(np.broadcast_to(planes, (self.batch, *planes.shape)), self.dtype)


def describe(path: Path) -> tuple[str, Declared]:
    """The checksum of the network with all its weights, and what it declares."""
    checksum = file_checksum(path)
    stored = remembered(f"{checksum}-declared-{cv2.__version__}", lambda: asdict(_inspect(path)))
    declared = Declared(**stored | {"external_files": tuple(stored["external_files"])})
    if declared.external_files:
        try:
            parts = [checksum, *(file_checksum(path.parent / name) for name in declared.external_files)]
        except OSError as error:
            raise ModelError(
                f"{path}: its weights are in {Path(error.filename).name}: {error.strerror}"
            ) from error
        key = hashlib.sha256(json.dumps(parts).encode()).hexdigest()
        checksum = remembered(f"{key}-checksum", lambda: _checksum_with_weights(path))
    return checksum, declared


def runner(path: Path, declared: Declared) -> Callable[[np.ndarray], np.ndarray]:
    """A function from a face of (rows, cols, channels) to its embedding. Threads cannot share it."""
    if not declared.runs_in_opencv:
        infer = partial(_session(path).run, [declared.output])
        return lambda face: infer({declared.input: declared.as_input(face)})[0][0].ravel()
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    network = cv2.dnn.readNetFromONNX(np.fromfile(path, np.uint8))

    def run(face: np.ndarray) -> np.ndarray:
        network.setInput(declared.as_input(face))
        return network.forward().ravel()

    return run


def _inspect(path: Path) -> Declared:
    import onnx
    from onnx.external_data_helper import ExternalDataInfo

    model = _load(path)
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [one for one in model.graph.input if one.name not in weights]
    if len(inputs) != 1 or len(dims := inputs[0].type.tensor_type.shape.dim) != 4:
        raise ModelError(f"{path}: a face network has one input of four axes, and this one does not")
    batch, *sides = (max(dim.dim_value, 0) for dim in dims)  # zero where it takes any size
    is_channels_last = sides[0] == sides[1] != sides[2] or (sides[2] in (1, 3) and sides[0] not in (1, 3))
    channels, rows, cols = (sides[2], *sides[:2]) if is_channels_last else sides
    declared = Declared(
        inputs[0].name,
        onnx.helper.tensor_dtype_to_np_dtype(inputs[0].type.tensor_type.elem_type).name,
        *(batch or 1, channels or 3, rows or _USUAL_SIDE, cols or _USUAL_SIDE),
        is_channels_last,
        list(islice(_first_operators(model.graph, inputs[0].name), 2)) in (["Sub", "Mul"], ["Sub", "Div"]),
        tuple(sorted({ExternalDataInfo(tensor).location for tensor in _external_tensors(model)})),
    )
    _load_weights(model, path)  # it raises if an external file is missing or damaged
    return _tried(path, declared)


def _tried(path: Path, declared: Declared) -> Declared:
    """Run the network once, to find its output and whether OpenCV can run it."""
    face = np.random.default_rng(0).random((declared.rows, declared.cols, declared.channels))
    try:
        session = _session(path)
        outputs = session.run(None, {declared.input: declared.as_input(face)})
    except Exception as error:  # onnxruntime's errors share no other base
        raise ModelError(
            f"{path}: this network cannot be run: {' '.join(str(error).split())[:300]}"
        ) from error
    vectors = {
        own.name: np.ravel(output[0])
        for own, output in zip(session.get_outputs(), outputs, strict=True)
        if np.ndim(output) > 1 and np.squeeze(output[0]).ndim == 1
    }
    if not vectors:
        raise ModelError(f"{path}: none of this network's outputs is one vector a face")
    declared = replace(declared, output=next(iter(vectors)))
    if declared.dtype == "float32" and len(outputs) == declared.batch == 1 and not declared.external_files:
        with suppress(cv2.error):
            in_opencv = replace(declared, runs_in_opencv=True)
            ours, theirs = runner(path, in_opencv)(face), vectors[declared.output]
            if ours.shape == theirs.shape and np.linalg.norm(ours - theirs) < 1e-3 * np.linalg.norm(theirs):
                return in_opencv
    return declared


def _first_operators(graph: Any, name: str) -> Iterator[str]:
    """The operators that change the values, in order from the input."""
    for node in graph.node:
        if name in node.input:
            name = node.output[0]
            if node.op_type not in _LEAVE_VALUES_ALONE:
                yield node.op_type.removeprefix("QLinear")


def _checksum_with_weights(path: Path) -> str:
    """Of the model with its weights inside, which come last. Galleries record it, so that order must stay."""
    import onnx

    model = _load(path)
    external = _external_tensors(model)
    _load_weights(model, path)
    for tensor in external:
        tensor.ClearField("data_location")
    graph_field = onnx.ModelProto(graph=model.graph).SerializeToString()
    weights = onnx.GraphProto(initializer=model.graph.initializer).SerializeToString()
    model.graph.ClearField("initializer")
    graph = model.graph.SerializeToString() + weights
    model.ClearField("graph")
    return hashlib.sha256(model.SerializeToString() + graph_field[: -len(graph)] + graph).hexdigest()


def _external_tensors(model: Any) -> list[Any]:
    constants = (attribute.t for node in model.graph.node for attribute in node.attribute)
    return [tensor for tensor in (*model.graph.initializer, *constants) if tensor.external_data]


def _load(path: Path) -> Any:
    """Without the weights that lie in other files."""
    import onnx
    from google.protobuf.message import DecodeError

    try:
        return onnx.load(path, format="protobuf", load_external_data=False)
    except DecodeError as error:
        raise ModelError(f"{path}: not dlib's ResNet (.dat), nor an ONNX network") from error


def _load_weights(model: Any, path: Path) -> None:
    import onnx

    try:
        onnx.load_external_data_for_model(model, str(path.parent))
    except (onnx.checker.ValidationError, OSError, ValueError) as error:
        raise ModelError(f"{path}: its weights must lie whole in its own folder: {error}") from error


def _session(path: Path) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # hsface reports its failures itself
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
