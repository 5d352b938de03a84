"""MATLAB files up to v7. Version 7.3 is HDF5.

Numeric arrays are parsed here because scipy.io.loadmat trusts a file's type codes and sizes:
one flipped bit can crash the interpreter.
"""

import math
import struct
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from hsface.errors import HsfaceError
from hsface.io.formats.limits import check_length, check_size
from hsface.io.formats.stored import Stored
from hsface.io.formats.variables import Variable, read_variables
from hsface.io.options import ReadOptions

_FILE_HEADER_BYTES = 128
_TAG_BYTES = 8
_MATRIX_HEADER_BYTES = 1024  # enough for the flags, the shape and the name
_BYTE_ORDERS = {b"\x00\x01IM": "<", b"\x01\x00MI": ">"}
_COMPRESSED = 15
_CELL, _STRUCT = 1, 2
_COMPLEX_OR_LOGICAL = 0x0A00
_CLASSES = {6: "f8", 7: "f4", 8: "i1", 9: "u1", 10: "i2", 11: "u2", 12: "i4", 13: "u4", 14: "i8", 15: "u8"}
_STORAGE = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_MAX_ELEMENTS = 1000  # a longer cell or struct array is a table, and is not searched


class _Element(NamedTuple):
    """A tagged piece of the file: its type, where its data lie, and where the next one starts."""

    kind: int
    data: slice
    end: int


class _Matrix(NamedTuple):
    """The header of an array, cell or struct. Its contents start at `body`."""

    matlab_class: int
    shape: tuple[int, ...]
    name: str
    body: int


def read(path: Path, options: ReadOptions) -> Stored:
    with path.open("rb") as file:
        order = _BYTE_ORDERS.get(file.read(_FILE_HEADER_BYTES)[-4:])
        if order is None:
            raise HsfaceError("not a MATLAB file of version 5 to 7.3")
        return read_variables(dict(_variables(file, order, path.stat().st_size)), options)


def _variables(file: BinaryIO, order: str, file_size: int) -> Iterator[tuple[str, Variable]]:
    end = _FILE_HEADER_BYTES
    while (start := end) + _TAG_BYTES <= file_size:
        file.seek(start)
        kind, size = struct.unpack(order + "II", file.read(_TAG_BYTES))
        end = start + _TAG_BYTES + size
        check_length(end, file_size)
        read_bytes = partial(_matrix_bytes, file, start, end, kind == _COMPRESSED)
        head = read_bytes(_MATRIX_HEADER_BYTES)
        matrix = _matrix(head, 0, order) if len(head) > _TAG_BYTES else None
        if matrix is None or not matrix.name:  # MATLAB's own workspace data has no name
            continue
        # A little more than is needed, so that the inflater reaches the checksum.
        if matrix.matlab_class in _CLASSES:
            values = _element(head, matrix.body, order)
            content = partial(read_bytes, values.end + 2 * _TAG_BYTES, whole=True)
            yield matrix.name, _variable(matrix, values, content, order)
        else:
            whole = read_bytes(_element(head, 0, order).end + 2 * _TAG_BYTES, whole=True)
            yield from _fields(whole, matrix, matrix.name, order)


def _fields(content: bytes, parent: _Matrix, path: str, order: str) -> Iterator[tuple[str, Variable]]:
    """The numeric arrays in a struct or cell, at any depth, by the names that MATLAB would use."""
    n_elements = math.prod(parent.shape)
    if n_elements > _MAX_ELEMENTS:
        return
    position = parent.body
    if parent.matlab_class == _CELL:
        names = [f"{path}{{{index + 1}}}" for index in range(n_elements)]
    else:
        field_names, position = _field_names(content, position, order)
        prefixes = [path] if n_elements == 1 else [f"{path}({index + 1})" for index in range(n_elements)]
        names = [f"{prefix}.{field}" for prefix in prefixes for field in field_names]
    for name in names:
        end = _element(content, position, order).end
        is_empty = end == position + _TAG_BYTES
        matrix = None if is_empty else _matrix(content, position, order)
        position = end
        if matrix and matrix.matlab_class in _CLASSES:
            variable = _variable(matrix, _element(content, matrix.body, order), lambda: content, order)
            yield name, variable._replace(is_field=True)
        elif matrix:
            yield from _fields(content, matrix, name, order)


def _field_names(content: bytes, position: int, order: str) -> tuple[list[str], int]:
    """A struct's field names, which are padded to one width, and where its values start."""
    width_element = _element(content, position, order)
    (width,) = struct.unpack(order + "i", content[width_element.data])
    names_element = _element(content, width_element.end, order)
    padded = content[names_element.data].decode("ascii", "replace")
    starts = range(0, len(padded), max(width, 1))
    return [padded[start : start + width].partition("\0")[0] for start in starts], names_element.end


def _matrix(content: bytes, position: int, order: str) -> _Matrix | None:
    """The header at `position`, or None unless it is that of a real numeric array, a struct or a cell."""
    flags_element = _element(content, position + _TAG_BYTES, order)
    (flags,) = struct.unpack_from(order + "I", content, flags_element.data.start)
    matlab_class = flags & 0xFF
    if matlab_class not in (*_CLASSES, _CELL, _STRUCT) or flags & _COMPLEX_OR_LOGICAL:
        return None
    dimensions = _element(content, flags_element.end, order)
    name = _element(content, dimensions.end, order)
    shape = tuple(np.frombuffer(content[dimensions.data], order + "i4").tolist())
    return _Matrix(matlab_class, shape, content[name.data].decode("ascii", "replace"), name.end)


def _element(content: bytes, position: int, order: str) -> _Element:
    kind, size = struct.unpack_from(order + "II", content, position)
    start = position + _TAG_BYTES
    if packed_size := kind >> 16:  # up to four bytes are kept inside the tag
        return _Element(kind & 0xFFFF, slice(position + 4, position + 4 + packed_size), start)
    return _Element(kind, slice(start, start + size), start + 8 * math.ceil(size / 8))


def _matrix_bytes(
    file: BinaryIO, start: int, end: int, compressed: bool, limit: int, *, whole: bool = False
) -> bytes:
    """At most `limit` bytes of one variable, from its own tag on."""
    if not compressed:
        file.seek(start)
        return file.read(min(limit, end - start))
    file.seek(start + _TAG_BYTES)
    inflater = zlib.decompressobj()
    size = end - start - _TAG_BYTES
    content = inflater.decompress(file.read(size if whole else min(size, 64 * limit)), limit)
    if whole and not inflater.eof:  # only at the end is the checksum verified
        raise ValueError("an array's compressed data do not end with it")
    return content


def _variable(matrix: _Matrix, values: _Element, content: Callable[[], bytes], order: str) -> Variable:
    if values.kind not in _STORAGE:
        raise ValueError(f"unknown number type {values.kind}")
    storage, count = np.dtype(order + _STORAGE[values.kind]), math.prod(matrix.shape)

    def load() -> np.ndarray:
        check_size(matrix.shape, np.dtype(_CLASSES[matrix.matlab_class]).itemsize)
        if values.data.stop - values.data.start != count * storage.itemsize:
            raise ValueError("an array's size does not match its data")
        # MATLAB stores whole-numbered doubles in the narrowest type that holds them.
        stored = np.frombuffer(content(), storage, count, values.data.start)
        return stored.astype(_CLASSES[matrix.matlab_class]).reshape(matrix.shape, order="F")

    return Variable(matrix.shape, load)
