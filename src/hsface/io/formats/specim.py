"""The folder that a Specim camera writes. Its metadata, which holds GPS, is never opened."""

from dataclasses import replace
from pathlib import Path

from hsface.io.names import list_folder, suffix
from hsface.io.options import ReadOptions

_DARK, _WHITE, _WHITE_DARK = "darkref_", "whiteref_", "whitedarkref_"


def locate(folder: Path, options: ReadOptions) -> tuple[Path, ReadOptions] | None:
    """The header to read and the options with its references, or None if this is another kind of folder."""
    reflectance = _starting_with("reflectance_", _headers(folder, "results"))
    captured = _headers(folder, "capture")
    dark, white = _starting_with(_DARK, captured), _starting_with(_WHITE, captured)
    references = _starting_with((_DARK, _WHITE, _WHITE_DARK), captured)
    raw = [header for header in captured if header not in references]
    has_raw = len(raw) == 1 and bool(dark or white or reflectance or raw[0].stem == folder.resolve().name)
    wants_raw = has_raw and (options.dark or options.white)
    if len(reflectance) == 1 and not wants_raw:
        return reflectance[0], options
    if not has_raw:
        return None
    return raw[0], replace(
        options, dark=options.dark or next(iter(dark), None), white=options.white or next(iter(white), None)
    )


def dark_of_white(white: Path) -> Path | None:
    """The dark frame that was taken with a WHITEREF_ file, at its exposure."""
    if not white.name.lower().startswith(_WHITE):
        return None
    capture_id = white.stem.lower().removeprefix(_WHITE)
    headers = (file for file in list_folder(white.parent) if suffix(file) == ".hdr")
    return next((file for file in headers if file.stem.lower() == _WHITE_DARK + capture_id), None)


def _starting_with(prefixes: str | tuple[str, ...], files: list[Path]) -> list[Path]:
    return [file for file in files if file.name.lower().startswith(prefixes)]


def _headers(folder: Path, subfolder: str) -> list[Path]:
    for name in (subfolder, subfolder.title(), subfolder.upper()):
        if (folder / name).is_dir():
            return [file for file in list_folder(folder / name) if suffix(file) == ".hdr"]
    return []
