"""Writing files that may hold faces."""

import tempfile
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file that only its owner can read, and that is either whole or absent."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial") as scratch:
        partial = Path(scratch, path.name)
        partial.touch(0o600)
        partial.write_bytes(content)
        partial.replace(path)
