"""The folder that a Specim IQ camera writes. Its metadata, which holds GPS, is never opened."""

from dataclasses import replace
from pathlib import Path

from hsface.io.names import list_folder, suffix
from hsface.io.options import ReadOptions


def locate(folder: Path, options: ReadOptions) -> tuple[Path, ReadOptions] | None:
    """The header to read and the options with its references, or None if this is another kind of folder."""
    reflectance = _headers(folder, "results", "reflectance_")
    dark, white = _headers(folder, "capture", "darkref_"), _headers(folder, "capture", "whiteref_")
    raw = [header for header in _headers(folder, "capture", "") if not _is_reference(header)]
    has_raw = len(raw) == 1 and bool(dark or white or reflectance or raw[0].stem == folder.resolve().name)
    if len(reflectance) == 1 and not (has_raw and (options.dark or options.white)):
        return reflectance[0], options
    if not has_raw:
        return None
    return raw[0], replace(
        options, dark=options.dark or next(iter(dark), None), white=options.white or next(iter(white), None)
    )


def _is_reference(header: Path) -> bool:
    return header.name.lower().startswith(("darkref_", "whiteref_", "whitedarkref_"))


def _headers(folder: Path, subfolder: str, prefix: str) -> list[Path]:
    places = [
        place
        for name in (subfolder, subfolder.title(), subfolder.upper())
        if (place := folder / name).is_dir()
    ]
    files = list_folder(places[0]) if places else []
    return [file for file in files if suffix(file) == ".hdr" and file.name.lower().startswith(prefix)]
