"""Tells a file's format by its first bytes, since a suffix may be missing or wrong."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hsface.errors import HsfaceError
from hsface.io.formats.limits import too_many_pixels
from hsface.io.names import (
    CAMERA_RAW_SUFFIXES,
    ENVI_DATA_SUFFIXES,
    FORMAT_BY_SUFFIX,
    header_candidates,
    is_document,
    list_folder,
    suffix,
)

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

_HEAD_BYTES = 4096
_SIGNATURES = {
    "tiff": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "photo": (b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"\0\0\0\x0cjP  "),
    "numpy": (b"\x93NUMPY",),
    "matlab": (b"MATLAB 5.0",),
    "video": (b"\x1a\x45\xdf\xa3", b"\x30\x26\xb2\x75\x8e\x66\xcf\x11"),  # Matroska, and Windows Media
}
_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_HDF5_OFFSETS = (0, 512, 1024, 2048)  # a block of the writer's own may come first, as in MATLAB's files
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_ARCHIVES = (b"PK\3\4", b"\x1f\x8b\x08", b"7z\xbc\xaf", b"Rar!", b"\xfd7zXZ", b"BZh")
_UNSUPPORTED = {
    (b"CDF\x01", b"CDF\x02", b"CDF\x05"): "netCDF-3 is not supported: convert it to netCDF-4",
    (b"\x0e\x03\x13\x01",): "HDF4 is not supported: convert it to HDF5",
}
_PILLOW_COMMON = ("PNG", "JPEG", "PPM", "BMP", "GIF")
# Pillow would run Ghostscript for EPS, gives one plane of a FITS or SPIDER cube, and only recognises the others.
_PILLOW_REFUSED = {"EPS", "FITS", "SPIDER", "TIFF", "BUFR", "GRIB", "HDF5", "MPEG", "WMF"}


def check_readable(path: Path) -> None:
    if not path.is_file():  # opening a pipe would block
        raise HsfaceError("is not a regular file" if path.exists() else "no such file or folder")
    if not path.stat().st_size:
        raise HsfaceError("the file is empty", "cut_off")


def read_head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def is_heif(head: bytes) -> bool:
    return head[4:8] == b"ftyp" and head[8:12] in _HEIF_BRANDS and b"avif" not in head[8:32]


def format_by_signature(head: bytes) -> str | None:
    """The format of a file that starts with a signature too long to be there by chance."""
    if any(head.startswith(_HDF5_SIGNATURE, offset) for offset in _HDF5_OFFSETS):
        return "hdf5"
    if is_heif(head):
        return "photo"
    if head.startswith(b"PK\3\4") and head[30 : 30 + int.from_bytes(head[26:28], "little")].endswith(b".npy"):
        return "numpy"  # a zip archive whose first member is an array
    return next((name for name, signatures in _SIGNATURES.items() if head.startswith(signatures)), None)


def format_of(path: Path) -> str:
    """The format of a file that no ENVI header describes: by signature, else by suffix, else by weaker signs."""
    check_readable(path)
    if suffix(path) in CAMERA_RAW_SUFFIXES:  # most are TIFF inside, and would give their thumbnail
        raise HsfaceError(f"camera raw files ({suffix(path)}) are not supported: export it as TIFF")
    if suffix(path) in (".mjpeg", ".mjpg"):  # Motion JPEG starts as a photograph does
        return "video"
    head = read_head(path)
    if name := format_by_signature(head):
        return name
    if suffix(path) in ENVI_DATA_SUFFIXES:
        tried = ", ".join(header.name for header in header_candidates(path) if header.suffix.islower())
        raise HsfaceError(f"it has no ENVI header: tried {tried}", "file_missing")
    for signatures, cause in _UNSUPPORTED.items():
        if head.startswith(signatures):
            raise HsfaceError(cause)
    by_suffix = FORMAT_BY_SUFFIX.get(suffix(path))
    if by_suffix in (None, "tiff") and _is_known_to_pillow(path):
        return "photo"
    if by_suffix:
        return by_suffix
    if _starts_like_video(head):
        return "video"
    if head.startswith(_ARCHIVES) or head.startswith(b"ustar", 257):
        raise HsfaceError("it is an archive: unzip it, and give the capture inside", "archive")
    raise HsfaceError(
        "unknown kind of file: expected ENVI, MATLAB, NumPy, HDF5, netCDF-4, TIFF, a photograph or a video",
        "unknown_kind",
    )


def likely_format(path: Path) -> str | None:
    """The format, or None for any other file. One with a known suffix is not opened, which keeps a scan fast."""
    if suffix(path) in FORMAT_BY_SUFFIX:
        return FORMAT_BY_SUFFIX[suffix(path)]
    if not is_document(path) and suffix(path) not in (".hdr", *ENVI_DATA_SUFFIXES):
        with suppress(HsfaceError, OSError):
            return format_of(path)
    return None


def is_video(path: Path) -> bool:
    with suppress(HsfaceError, OSError):
        return likely_format(path) == "video" and format_of(path) == "video"
    return False


def list_images(folder: Path) -> list[Path]:
    return [entry for entry in list_folder(folder) if likely_format(entry) in ("photo", "tiff")]


def open_with_pillow(path: Path) -> "ImageFile":
    """Open an image in any of Pillow's formats that is safe to decode."""
    from PIL import Image, UnidentifiedImageError

    try:
        try:
            return Image.open(path, formats=_PILLOW_COMMON)
        except UnidentifiedImageError:
            Image.init()  # imports some forty decoders, so only when it must
            return Image.open(path, formats=[name for name in Image.ID if name not in _PILLOW_REFUSED])
    except Image.DecompressionBombError:
        raise too_many_pixels("too many") from None
    except UnidentifiedImageError:
        raise HsfaceError("damaged, or not a PNG, JPEG or other known kind of image", "damaged") from None


def _is_known_to_pillow(path: Path) -> bool:
    with suppress(HsfaceError, OSError, ValueError), open_with_pillow(path):
        return True
    return False


def _starts_like_video(head: bytes) -> bool:
    is_mp4 = head[4:8] in (b"ftyp", b"moov", b"mdat", b"wide", b"free")
    is_avi = head.startswith(b"RIFF") and head[8:12] == b"AVI "
    is_mpeg = head.startswith((b"\0\0\1\xba", b"\0\0\1\xb3"))
    return is_mp4 or is_avi or is_mpeg
