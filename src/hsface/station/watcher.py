"""The operating system's reports of changes in a watched folder."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from watchfiles import Change, watch
from watchfiles._rust_notify import WatchfilesRustInternalError

from hsface.errors import HsfaceError
from hsface.station.examining import QUIET_SECONDS

_TICK_MILLISECONDS, _STEP_MILLISECONDS = 50, 10


def check_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise HsfaceError(f"{folder}: there is no such folder to watch")


def changed_paths(folder: Path, stop: threading.Event) -> Iterator[list[Path]]:
    """At each tick, the files that have changed in or under the folder, and the folders that have appeared."""
    try:
        yield from _changed_paths(folder, stop)
    except (OSError, RuntimeError) as error:
        raise HsfaceError(f"{folder}: it cannot be watched: {error}") from error


def _changed_paths(folder: Path, stop: threading.Event) -> Iterator[list[Path]]:
    """The watch is set up anew if the folder is replaced, or if a file's name breaks it. The gap is then rescanned."""
    real, missed_since = folder.resolve(), None
    while not stop.is_set():
        check_folder(folder)
        inode, last_tick = folder.stat().st_ino, None
        batches = watch(
            real,
            watch_filter=None,
            debounce=_TICK_MILLISECONDS,
            step=_STEP_MILLISECONDS,
            rust_timeout=_TICK_MILLISECONDS,
            yield_on_timeout=True,
            stop_event=stop,
            ignore_permission_denied=True,
        )
        with suppress(WatchfilesRustInternalError), closing(batches):  # raised for a name that is not UTF-8
            for changes in batches:
                check_folder(folder)
                if (Change.deleted, str(real)) in changes or folder.stat().st_ino != inode:
                    break
                # A folder counts as modified whenever an entry is, which must not bring back its old captures.
                names = [name for kind, name in changes if kind == Change.added or Path(name).is_file()]
                paths = [folder / Path(name).relative_to(real) for name in names]
                if missed_since is not None:
                    paths += _changed_since(folder, missed_since)
                last_tick, missed_since = time.time(), None
                yield paths
        missed_since = missed_since or (last_tick or time.time()) - QUIET_SECONDS
        stop.wait(_TICK_MILLISECONDS / 1000)


def _changed_since(folder: Path, since: float) -> Iterator[Path]:
    for path in folder.rglob("*"):
        with suppress(OSError):
            if path.is_file() and max(path.stat().st_mtime, path.stat().st_ctime) >= since:
                yield path
