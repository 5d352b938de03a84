"""Private files and folders for work in progress.

A draft may hold faces, so one that a killed command leaves behind must not stay for ever. Its owner therefore keeps
it locked while it is in use, and `sweep` deletes any draft that is not locked.
"""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

_PREFIX, _UPLOAD_PREFIX = ".hsface-draft-", "hsface-upload-"
_POINTER = "elsewhere"  # a file that holds the path of a draft in another folder
_SECONDS_TO_LOCK = 60  # a younger draft that is still empty may be about to be locked
_SECONDS_WITHOUT_LOCKS = 86_400  # Windows has no such locks, so only its age shows that a draft was abandoned

_open_locks: set[int] = set()  # file descriptors


class Draft:
    """A new file or folder in `folder` that only this user can open. Without a folder, it is for an upload."""

    def __init__(self, folder: Path | None = None, *, is_folder: bool = False) -> None:
        prefix = _UPLOAD_PREFIX if folder is None else _PREFIX
        if is_folder:
            self.path = Path(tempfile.mkdtemp(prefix=prefix, dir=folder))
        else:
            descriptor, name = tempfile.mkstemp(prefix=prefix, dir=folder)
            os.close(descriptor)
            self.path = Path(name)
        self._lock = ExitStack()
        self._lock.enter_context(locked(self.path))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.delete()

    def delete(self) -> None:
        with self._lock:
            _delete(self.path)


@contextmanager
def gallery_draft(source: Path, target: Path) -> Iterator[Path]:
    """A folder beside `target` for a copy of the gallery `source`.

    Removing a person sweeps only the gallery's own folder, so a pointer there leads to the copy.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    sweep(target.parent)
    with Draft(target.parent, is_folder=True) as draft, ExitStack() as stack:
        with suppress(OSError):  # the source may lie in a folder that is read-only
            pointer = stack.enter_context(Draft(source.resolve().parent, is_folder=True))
            (pointer.path / _POINTER).write_bytes(os.fsencode(draft.path.absolute()))
        yield draft.path


def sweep(folder: Path | None = None) -> None:
    """Delete the abandoned drafts in a folder. Without a folder, delete the abandoned uploads."""
    prefix = _UPLOAD_PREFIX if folder is None else _PREFIX
    with suppress(OSError):
        for path in (folder or Path(tempfile.gettempdir())).glob(f"{prefix}*"):
            _delete_if_abandoned(path)


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[bool]:
    """Lock a file or folder against other processes. Yields False if it is taken, or the system has no locks."""
    if sys.platform == "win32":
        yield False
        return
    import fcntl

    descriptor, has_lock = os.open(path, os.O_RDONLY), False
    _open_locks.add(descriptor)
    try:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            has_lock = True
        yield has_lock
    finally:
        _open_locks.discard(descriptor)
        os.close(descriptor)


def _drop_inherited_locks() -> None:
    """A forked worker shares its parent's locks, and would hold them after the parent has let go or been killed."""
    with Path(os.devnull).open() as nothing:
        for descriptor in _open_locks:
            os.dup2(nothing.fileno(), descriptor)  # not closed, so that its number is not used again
    _open_locks.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_drop_inherited_locks)


def _delete_if_abandoned(path: Path) -> None:
    with suppress(OSError):
        status = path.lstat()
        if path.is_symlink() or (sys.platform != "win32" and status.st_uid != os.getuid()):
            return
        age = time.time() - status.st_mtime
        is_empty = not (any(path.iterdir()) if path.is_dir() else status.st_size)
        if is_empty and age < _SECONDS_TO_LOCK:
            return
        with locked(path, wait=False) as has_lock:
            if has_lock or (sys.platform == "win32" and age >= _SECONDS_WITHOUT_LOCKS):
                if (path / _POINTER).is_file():
                    other = Path(os.fsdecode((path / _POINTER).read_bytes()))
                    if other.name.startswith(_PREFIX):
                        _delete_if_abandoned(other)
                _delete(path)


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
