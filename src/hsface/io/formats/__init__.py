"""One reader a format. Each has `read(path, options) -> Stored`, and is imported for its first file."""

from pathlib import Path
from types import ModuleType

from hsface.io.formats import envi
from hsface.io.formats.envi_files import header_of
from hsface.io.formats.signatures import check_readable, reader_by_content
from hsface.io.names import ENVI_DATA_SUFFIXES, suffix


def reader_for(path: Path) -> ModuleType:
    """The ENVI reader for a header or the file that one describes, else the reader that the content calls for."""
    check_readable(path)
    if suffix(path) == ".hdr" or header_of(path):
        return envi
    return reader_by_content(path, default=envi if suffix(path) in ENVI_DATA_SUFFIXES else None)
