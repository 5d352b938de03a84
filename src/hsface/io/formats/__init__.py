"""Which module reads a file. Each has `read(path, options) -> Stored`."""

from importlib import import_module
from pathlib import Path
from types import ModuleType

from hsface.errors import HsfaceError
from hsface.io.names import ENVI_DATA_SUFFIXES, PHOTO_SUFFIXES, TIFF_SUFFIXES, suffix

_READERS = {
    ".hdr": "envi",
    ".mat": "matlab",
    ".npy": "numpy_files",
    ".npz": "numpy_files",
    **dict.fromkeys(TIFF_SUFFIXES, "tiff"),
    **dict.fromkeys(PHOTO_SUFFIXES, "photo"),
}


def reader_for(path: Path) -> ModuleType:
    if not path.is_file():  # opening a pipe would block
        raise HsfaceError("is not a regular file" if path.exists() else "no such file or folder")
    if not path.stat().st_size:
        raise HsfaceError("the file is empty")
    name = _READERS.get(suffix(path))
    if name is None and (suffix(path) in ENVI_DATA_SUFFIXES or Path(f"{path}.hdr").is_file()):
        name = "envi"
    if name is None:
        raise HsfaceError(f"unknown kind of file: expected one of {' '.join(_READERS)}")
    return import_module(f"hsface.io.formats.{name}")
