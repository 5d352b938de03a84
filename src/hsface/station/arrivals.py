"""From changes to files, which a camera's software may still be writing, to whole captures."""

import hashlib
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hsface.errors import HsfaceError
from hsface.gallery.visits import Visit, next_number
from hsface.io.names import PHOTO_SUFFIXES, has_preview_word, is_clutter, is_document, is_reference, suffix
from hsface.pipeline.checksums import Checksums
from hsface.pipeline.pool import Pool
from hsface.station.examining import (
    PAUSE_SECONDS,
    QUIET_SECONDS,
    Progress,
    captures_of,
    examine,
    failed_visit,
)

_MAX_REMEMBERED = 10_000

Stamp = tuple[int, int, int]  # a file's inode, size and date, which stay the same when it is moved


class Arrival(NamedTuple):
    """A capture that is ready, with its answer.

    Attributes
    ----------
    order : int
        The visit's number, given when its first file appeared.
    posix_time : float
        When its last file changed.
    was_missed : bool
        Whether it came while nobody was watching.
    identity : Checksums
        A checksum of its name and content together. It is empty if the capture could not be examined.
    """

    capture: Path
    visit: Visit
    order: int
    posix_time: float
    was_missed: bool
    identity: Checksums

    @property
    def age(self) -> float:
        return time.time() - self.posix_time


@dataclass
class _Change:
    """A pending file: when it last changed, its stamp then, and its capture's digest when that was last examined."""

    order: int
    time: float
    stamp: Stamp
    was_missed: bool = False
    digest: str | None = None
    examined: float = float("-inf")


class Arrivals:
    """Groups changed files into captures, and yields each capture once, when it is whole. The pool does the reading."""

    def __init__(
        self,
        folder: Path,
        pool: Pool,
        clock: Callable[[], float] = time.monotonic,
        *,
        fmr: float | None = None,
        top: int = 5,
    ) -> None:
        self.folder, self._pool, self._clock = folder, pool, clock
        self._examine = partial(examine, top=top, fmr=fmr)
        self._pending: dict[Path, _Change] = {}
        self._reported: dict[Path, Progress] = {}
        self._old: set[Stamp] = set()  # of the files that were there at the start, or have been dealt with
        self._newest = 0

    @property
    def is_busy(self) -> bool:
        return any(map(self._may_be_a_visitor, list(self._pending)))

    def start(self, since: float | None, until: float) -> list[Path]:
        """Return the old files that are already there. Those that came between these two times count as missed."""
        old: list[Path] = []
        missed: list[Path] = []
        new: list[Path] = []
        for file, status in _files_under(self.folder):
            came = max(status.st_ctime, min(status.st_mtime, until))
            if came <= (until if since is None else since) or _stamp(status) in self._old:
                self._old.add(_stamp(status))
                old.append(file)
            else:
                (missed if came <= until else new).append(file)
        self.notice(missed, were_missed=True)
        self.notice(new)
        return old

    def notice(self, paths: Iterable[Path], *, were_missed: bool = False) -> None:
        """Take note of files that changed, and of folders that appeared with their files."""
        found = [pair for path in paths for pair in _files_under(path)]
        for file, status in sorted(found, key=lambda pair: pair[1].st_ctime_ns):
            known, stamp = self._pending.get(file), _stamp(status)
            if stamp in self._old or (known and known.stamp == stamp):  # an old capture that was only moved
                continue
            order = known.order if known and not known.was_missed else next_number()
            self._pending[file] = _Change(order, self._clock(), stamp, were_missed)

    def whole(self) -> Iterator[Arrival]:
        """Each capture that is ready now, in the order in which they began."""
        if not any(self._is_due(file) for file in list(self._pending)):
            return
        for capture, files in self._by_capture().items():
            changes = [self._pending[file] for file in files if file in self._pending]
            if len(changes) < len(files):
                continue
            order, was_missed = min(c.order for c in changes), all(c.was_missed for c in changes)
            posix_time = time.time() - (self._clock() - max(change.time for change in changes))
            if was_missed:
                posix_time = min(posix_time, max(change.stamp[2] for change in changes) / 1e9)
            try:
                if (answered := self._answer_if_whole(capture, files)) is None:
                    continue
                visit, digest = answered
                name_and_content = bytes(capture.absolute()) + os.fsencode(digest)
                identity = Checksums([hashlib.sha256(name_and_content).digest()[:8]])
            except HsfaceError as error:
                if error.problem.code == "stopping":  # the next start finds it again
                    return
                self._settle(files)
                visit, identity = failed_visit(capture, error), Checksums()
            self._newest = max(self._newest, order)
            yield Arrival(capture, visit, order, posix_time, was_missed, identity)

    def latest_order(self) -> int:
        """The `order` of the latest capture that could be a visitor, whether it is ready or not."""
        pending = [change.order for file, change in self._pending.items() if self._may_be_a_visitor(file)]
        return max([self._newest, *pending])

    def _may_be_a_visitor(self, file: Path) -> bool:
        """Judged by name alone, so that it is known at once. A temporary file counts, and a preview does not."""
        is_hidden = is_clutter(file.parent.relative_to(self.folder)) or file.name == ".DS_Store"
        if is_hidden or is_document(file) or is_reference(file):
            return False
        if suffix(file) not in PHOTO_SUFFIXES:
            return True
        last = next(reversed(self._reported), None)
        if (
            last
            and suffix(last) not in PHOTO_SUFFIXES
            and file.name.startswith((f"{last.stem}.", f"{last.stem}_"))
        ):
            return False  # named after the cube that was just answered
        return not has_preview_word(file)

    def _is_due(self, file: Path) -> bool:
        is_quiet = self._quiet_for(file) >= QUIET_SECONDS
        return is_quiet and self._clock() - self._pending[file].examined >= QUIET_SECONDS

    def _by_capture(self) -> dict[Path, list[Path]]:
        """Group the pending files anew each time: what began as one image may be a folder of bands by now."""
        files = sorted(self._pending, key=lambda file: self._pending[file].order)
        try:
            captures = self._pool.submit(captures_of, self.folder, files).result()
        except HsfaceError:
            captures = list(files)  # so that the file at fault is the one that fails
        groups = defaultdict(list)
        for file, capture in zip(files, captures, strict=True):
            if capture is not None:
                groups[capture].append(file)
            elif self._quiet_for(file) >= QUIET_SECONDS:
                self._pending.pop(file)  # not settled, since a draft keeps its stamp when it gets its name
        return groups

    def _answer_if_whole(self, capture: Path, files: list[Path]) -> tuple[Visit, str] | None:
        """The answer and the capture's digest. None if it is not ready, or is the same as when it was last answered."""
        if (quiet_seconds := min(map(self._quiet_for, files))) < QUIET_SECONDS:
            return None
        progress, visit = self._pool.submit(self._examine, capture, quiet_seconds).result()
        changes = [self._pending[file] for file in files]
        # A write through a memory map changes the content and no date.
        has_changed_unseen = all(change.digest not in (None, progress.digest) for change in changes)
        for change in changes:
            change.digest, change.examined = progress.digest, self._clock()
            if has_changed_unseen:
                change.time = self._clock()
        previous = self._reported.get(capture)
        is_repeat = previous is not None and previous.digest == progress.digest
        is_mixed = not is_repeat and _is_partly_old(progress, previous, files)
        needed_seconds = max(quiet_seconds, PAUSE_SECONDS if is_mixed else 0)
        # A file may have changed while the capture was examined.
        if visit is None or min(map(self._quiet_for, files)) < needed_seconds:
            return None
        if is_mixed:
            raise HsfaceError("only a part of it was saved, over an earlier capture", "cut_off")
        self._settle(files)
        self._reported.pop(capture, None)  # so that it becomes the newest
        self._reported[capture] = progress
        if len(self._reported) > _MAX_REMEMBERED:
            del self._reported[next(iter(self._reported))]
        return None if is_repeat else (visit, progress.digest)

    def _quiet_for(self, file: Path) -> float:
        """Seconds since the file changed. It asks the disk, since no change is noticed while a capture is examined."""
        try:
            change, stamp = self._pending[file], _stamp(file.stat())
        except (KeyError, OSError):
            self._pending.pop(file, None)
            return 0
        if stamp != change.stamp:
            change = self._pending[file] = _Change(change.order, self._clock(), stamp)
        return self._clock() - change.time

    def _settle(self, files: list[Path]) -> None:
        self._old |= {change.stamp for file in files if (change := self._pending.pop(file, None))}


def _is_partly_old(progress: Progress, previous: Progress | None, changed: list[Path]) -> bool:
    """Whether an earlier capture is only half overwritten. It would be answered with the earlier person's name."""
    bands = set(progress.band_files)
    has_old_bands = bool(bands & set(changed)) and not bands <= set(changed)
    return has_old_bands or bool(previous and set(previous.last_rows) & set(progress.last_rows))


def _files_under(path: Path) -> Iterator[tuple[Path, os.stat_result]]:
    with suppress(OSError):  # gone again
        for file in path.rglob("*") if path.is_dir() else [path]:
            with suppress(OSError):
                if file.is_file():
                    yield file, file.stat()


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_size, status.st_mtime_ns
