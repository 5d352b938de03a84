"""MATLAB files up to v7.

Numeric arrays are parsed here because scipy.io.loadmat trusts a file's type codes and sizes:
one flipped bit can crash the interpreter.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from hsface.errors import HsfaceError
from hsface.io.formats.stored import Stored
from hsface.io.formats.variables import Variable, read_variables
from hsface.io.options import ReadOptions

_HDF5_SIGNATURE = b"\x89HDF"
_COMPRESSED = 15
_COMPLEX_OR_LOGICAL = 0x0A00
_CLASSES = {6: "f8", 7: "f4", 8: "i1", 9: "u1", 10: "i2", 11: "u2", 12: "i4", 13: "u4", 14: "i8", 15: "u8"}
_STORAGE = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}


def read(path: Path, options: ReadOptions) -> Stored:
    with path.open("rb") as file:
        head = file.read(516)
        if head.startswith(_HDF5_SIGNATURE) or head.endswith(_HDF5_SIGNATURE):
            from hsface.io.formats import matlab_hdf5

            return matlab_hdf5.read(path, options)
        order = {b"\x00\x01IM": "<", b"\x01\x00MI": ">"}.get(head[124:128])
        if order is None:
            raise HsfaceError("not a MATLAB file of version 5 to 7.3")
        return read_variables(dict(_variables(file, order, path.stat().st_size)), options)


def _variables(file: BinaryIO, order: str, file_size: int) -> Iterator[tuple[str, Variable]]:
    end = 128
    while (start := end) + 8 <= file_size:
        file.seek(start)
        kind, size = struct.unpack(order + "II", file.read(8))
        end = start + 8 + size
        if end > file_size:
            raise HsfaceError(f"is too short: expected {end} bytes, found {file_size}")
        head = _matrix_bytes(file, start, end, kind == _COMPRESSED, 1024)
        flags = struct.unpack_from(order + "I", head, 16)[0] if len(head) > 24 else 0
        if flags & 0xFF not in _CLASSES or flags & _COMPLEX_OR_LOGICAL:
            continue
        _, dimensions, position = _element(head, 24, order)
        _, name, position = _element(head, position, order)
        shape = tuple(np.frombuffer(head[dimensions], order + "i4").tolist())
        storage, values, _ = _element(head, position, order)
        if storage not in _STORAGE:
            raise ValueError(f"unknown number type {storage}")
        content = partial(_matrix_bytes, file, start, end, kind == _COMPRESSED, values.stop + 16, whole=True)
        load = partial(_load, content, values, order + _STORAGE[storage], _CLASSES[flags & 0xFF], shape)
        if label := head[name].decode("ascii", "replace"):  # MATLAB's own workspace data has no name
            yield label, Variable(shape, load)


def _element(content: bytes, position: int, order: str) -> tuple[int, slice, int]:
    """The type of the element at `position`, where its data lie, and where the next one starts."""
    kind, size = struct.unpack_from(order + "II", content, position)
    if packed_size := kind >> 16:  # up to four bytes are kept inside the tag
        return kind & 0xFFFF, slice(position + 4, position + 4 + packed_size), position + 8
    return kind, slice(position + 8, position + 8 + size), position + 8 + size + -size % 8


def _matrix_bytes(
    file: BinaryIO, start: int, end: int, compressed: bool, limit: int, *, whole: bool = False
) -> bytes:
    """At most `limit` bytes of one variable, from its own tag on."""
    if not compressed:
        file.seek(start)
        return file.read(min(limit, end - start))
    file.seek(start + 8)
    inflater = zlib.decompressobj()
    size = end - start - 8
    content = inflater.decompress(file.read(size if whole else min(size, 64 * limit)), limit)
    if whole and not inflater.eof:  # only at the end is the checksum verified
        raise ValueError("an array's compressed data do not end with it")
    return content


def _load(
    content: partial[bytes], values: slice, storage: str, dtype: str, shape: tuple[int, ...]
) -> np.ndarray:
    if values.stop - values.start != math.prod(shape) * np.dtype(storage).itemsize:
        raise ValueError("an array's size does not match its data")
    # MATLAB stores whole-numbered doubles in the narrowest type that holds them.
    stored = np.frombuffer(content(), storage, math.prod(shape), values.start)
    return stored.astype(dtype).reshape(shape, order="F")
