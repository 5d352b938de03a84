"""Writes every output file: atomically, privately, and never over a file that hsface did not write.

Running a report again must replace the old one, but not a plot or a table that the user has edited since, nor a
file of theirs with the same name. Neither a name nor a date tells these apart, so hsface records a checksum of
each result. A page carries its own in a closing comment, so that it needs no second file and can be moved. Plots
and tables have no common place for one, so theirs go to a hidden ledger in their folder.
"""

import csv
import hashlib
import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import BinaryIO

from hsface.drafts import Draft, sweep
from hsface.errors import HsfaceError

Content = bytes | Callable[[BinaryIO], object]

_LEDGER = ".hsface-written"
_sweep_once = lru_cache(maxsize=64)(sweep)  # a cache's folder is written to thousands of times
_PAGE_SUFFIXES = (".html", ".htm")


def check_targets(paths: Iterable[Path], *, overwrite: bool = False, renewable: bool = True) -> None:
    """Raise the HsfaceError that writing these files would, and write nothing. Call it before long work."""
    for path in paths:
        with _reporting(path):
            _check_folder(path)
            if path.exists() and not path.is_file():
                raise HsfaceError("already exists, and is not a regular file", path=path)
            if overwrite or not os.path.lexists(path):
                continue
            if not renewable:
                raise HsfaceError("already exists", "exists", path)
            if not _matches_checksum(path):
                cause = "already exists, and hsface did not write it or it was changed since"
                raise HsfaceError(cause, "exists", path)


def write_files(contents: Mapping[Path, Content], *, overwrite: bool = False, renewable: bool = True) -> None:
    """Write files that only their owner can read, and create their folders.

    All are checked and drafted before the first is put in place, so a refusal or a full disk changes none.

    Parameters
    ----------
    contents : mapping of Path to bytes, or to a function that writes to an open binary file
        The files appear in this order.
    overwrite : bool
        Replace existing files, whoever wrote them.
    renewable : bool
        True for results, such as pages, plots and scores, which a later run replaces without `overwrite`.
        False for data, such as cubes and cached files: no checksum is kept, and only `overwrite` replaces them.

    Raises
    ------
    HsfaceError
        With the file's path and the cause.
    """
    check_targets(contents, overwrite=overwrite, renewable=renewable)
    drafts: dict[Path, Path] = {}
    with ExitStack() as stack:
        for path, content in contents.items():
            with _reporting(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                _sweep_once(path.parent.absolute())
                drafts[path] = stack.enter_context(Draft(path.parent)).path
                with drafts[path].open("wb") as file:
                    file.write(content) if isinstance(content, bytes) else content(file)
                if renewable:
                    _record_checksum(drafts[path], path)
        check_targets(contents, overwrite=overwrite, renewable=renewable)  # drafting may have taken long
        for path, draft in drafts.items():
            with _reporting(path):
                draft.replace(path)


def write_atomically(
    path: Path, content: Content, *, overwrite: bool = False, renewable: bool = True
) -> None:
    """`write_files` for one file."""
    write_files({path: content}, overwrite=overwrite, renewable=renewable)


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode(errors="backslashreplace")


def as_text(cell: str) -> str:
    """A leading quote keeps a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@", "'")) else cell


def from_text(cell: str) -> str:
    """The inverse of `as_text`."""
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    """Turn a failure to write into an HsfaceError that names the path."""
    try:
        yield
    except (OSError, MemoryError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error) or "not enough memory"
        raise HsfaceError(f"cannot be written: {cause}", path=path) from error


def _check_folder(path: Path) -> None:
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir():
        raise HsfaceError(f"cannot be written: {folder} is not a folder", path=path)
    if not os.access(folder, os.W_OK):
        raise HsfaceError(f"cannot be written: the folder {folder} is read-only", path=path)


def _record_checksum(draft: Path, path: Path) -> None:
    if path.suffix.lower() in _PAGE_SUFFIXES:
        page = draft.read_bytes()
        draft.write_bytes(page + _page_seal(page))
    elif (entry := _ledger_entry(draft, path.name)) not in _read_ledger(path.parent):
        # Only ever appended to, so that two commands can write to one folder at once.
        with open(path.parent / _LEDGER, "ab", opener=partial(os.open, mode=0o600)) as file:
            file.write(entry + b"\n")


def _matches_checksum(path: Path) -> bool:
    """Whether hsface wrote this file, and nobody has changed it since."""
    if path.is_symlink():
        return False
    if path.suffix.lower() in _PAGE_SUFFIXES:
        page = path.read_bytes()
        body = page[: -len(_page_seal(b""))]
        return page == body + _page_seal(body)
    return _ledger_entry(path, path.name) in _read_ledger(path.parent)


def _page_seal(body: bytes) -> bytes:
    return f"\n<!-- hsface sha256:{hashlib.sha256(body).hexdigest()} -->\n".encode()


def _ledger_entry(file: Path, name: str) -> bytes:
    """One checksum of name and content, so that the ledger shows nobody's name."""
    with file.open("rb") as stream:
        content_digest = hashlib.file_digest(stream, "sha256").digest()
    return hashlib.sha256(content_digest + os.fsencode(name)).hexdigest().encode()


def _read_ledger(folder: Path) -> list[bytes]:
    return (folder / _LEDGER).read_bytes().split() if (folder / _LEDGER).is_file() else []
