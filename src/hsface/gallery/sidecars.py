"""The private files that lie beside a gallery. They are kept apart so that using a gallery never changes it."""

from pathlib import Path

from hsface.files import write_atomically


def keys_file(gallery: Path) -> Path:
    """Holds the hashes of a station's named keys."""
    return gallery.with_name(f"{gallery.name}.keys")


def log_list_file(gallery: Path) -> Path:
    """Lists the logs that the gallery has been used with."""
    real = gallery.resolve()
    return real.with_name(f".{real.name}.logs")


def seen_file(gallery: Path) -> Path:
    """Holds checksums of the captures that a station has answered."""
    return gallery.with_name(f".{gallery.name}.seen")


def copy_sidecar(source: Path, target: Path) -> None:
    """Copy a file if there is one, unless the target exists."""
    if source.exists() and not target.exists():
        write_atomically(target, source.read_bytes(), renewable=False)
