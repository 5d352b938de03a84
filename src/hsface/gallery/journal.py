"""A gallery's logs: answers and changes, one JSON object a line."""

import getpass
import json
import logging
import os
import sys
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from datetime import date, timedelta
from pathlib import Path

from hsface.decision.answer import now
from hsface.drafts import locked
from hsface.errors import HsfaceError
from hsface.files import write_atomically
from hsface.gallery.log_lines import Line, with_renames, without_person
from hsface.gallery.sidecars import log_list_file

_log = logging.getLogger(__name__)
_LINE_START = b'{"time": '
_ANSWERS = ("identify", "verify", "post_failed")
_CHANGES = ("enroll", "rename", "move", "remove", "calibrate", "add key", "remove key")


class Journal:
    """Answers go to the log at `path`, if there is one. Changes go to every log that the gallery has been used with.

    A log is opened for each line, so that it can be rotated, and several commands can share it.

    Parameters
    ----------
    enrolled : callable
        Gives the names that are enrolled now.
    days : int, optional
        Older lines are dropped once a day.
    station : str, optional
        The station's name, which is added to each line.
    """

    def __init__(
        self,
        gallery: Path,
        enrolled: Callable[[], Container[str]],
        path: Path | None = None,
        days: int | None = None,
        station: str | None = None,
    ) -> None:
        self._list, self._enrolled = log_list_file(gallery), enrolled
        self.path, self._days, self._station = path, days, station
        self._pruned_on: date | None = None
        if path is None:
            return
        try:
            if path.exists() and not _is_log(path):
                raise HsfaceError("already exists, and is not an hsface log", "not_a_log", path)
            path.parent.mkdir(parents=True, exist_ok=True)
            _append(path, b"")
            path.chmod(0o600)
        except OSError as error:
            raise HsfaceError(f"cannot be written: {error.strerror}", path=path) from error
        with _reporting(self._list, "removing a person will not reach the log, since this cannot be written"):
            if path.resolve() not in self._listed():
                self._list.parent.mkdir(parents=True, exist_ok=True)
                _append(self._list, json.dumps(str(path.resolve())).encode() + b"\n")

    def record(self, event: str, /, **fields: object) -> None:
        """Append a line. A failure is only a warning, since the event has already happened."""
        line: Line = {"time": now(), "event": event, **fields}
        if "candidates" in line:  # the runners-up had nothing to do with it
            line["candidates"] = line["candidates"][:1]
        line["by"] = line.get("by") or f"user {_system_user()}"
        if self._station:
            line["station"] = self._station
        for path in self.all_logs() if event in _CHANGES else filter(None, [self.path]):
            with _reporting(path, "a line was lost, since it cannot be written"), locked(path.parent):
                _append(path, _encoded(self._without_the_removed(line) if event in _ANSWERS else line))
        self._prune()

    def all_logs(self) -> list[Path]:
        own = [self.path.resolve()] if self.path else []
        return own + [path for path in self._listed() if path not in own and _is_log(path)]

    def lines(self, path: Path | None = None) -> Iterator[tuple[Line, dict[str, str]]]:
        """Newest first, as `with_renames` gives them. A line that was cut short is skipped."""
        self._prune()
        if (path := path or self.path) and path.is_file():
            yield from _read(path)

    def erase(self, person: str) -> None:
        """Take a person out of every log, under all the names that they have had."""
        for path in self.all_logs():
            with _reporting(path, f"{person!r} could not be erased from it"), locked(path.parent):
                kept = []
                for line, renamed in _read(path):
                    names = {name for name in (person, *renamed) if renamed.get(name, name) == person}
                    kept.append(_encoded(without_person(line, names) if names else line))
                _replace_content(path, b"".join(reversed(kept)))

    def _without_the_removed(self, answer: Line) -> Line:
        """Someone who was removed while this answer was being made must not come back into the log."""
        for name in [answer.get("name"), *(one["name"] for one in answer.get("candidates", ()))]:
            if name and name not in self._enrolled():
                answer = without_person(answer, {name})
        return answer

    def _prune(self) -> None:
        if self.path is None or self._days is None or self._pruned_on == date.today():
            return
        self._pruned_on = date.today()
        first_kept = (self._pruned_on - timedelta(self._days)).isoformat().encode()
        with _reporting(self.path, "its old lines could not be dropped"), locked(self.path.parent):
            lines = self.path.read_bytes().splitlines(keepends=True)
            kept = [line for line in lines if line[len(_LINE_START) + 1 :] >= first_kept]  # ISO dates sort
            if len(kept) < len(lines):
                _replace_content(self.path.resolve(), b"".join(kept))

    def _listed(self) -> list[Path]:
        with _reporting(self._list, "the gallery's logs cannot be found"), suppress(FileNotFoundError):
            return [Path(json.loads(line)) for line in self._list.read_bytes().splitlines()]
        return []


@contextmanager
def _reporting(path: Path, consequence: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, HsfaceError) as error:
        _log.warning("%s: %s: %s", path, consequence, getattr(error, "strerror", None) or error)


def _encoded(line: Line) -> bytes:
    """JSON with names as they are spelt. Only characters that a terminal would act on are escaped."""
    text = json.dumps(line, ensure_ascii=False)
    if not text.isprintable():
        text = "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)
    return f"{text}\n".encode()


def _read(path: Path) -> Iterator[tuple[Line, dict[str, str]]]:
    return with_renames(filter(None, map(_decoded, reversed(path.read_bytes().splitlines()))))


def _decoded(text: bytes) -> Line | None:
    with suppress(ValueError):
        return dict(json.loads(text)) if text.startswith(_LINE_START) else None
    return None


def _system_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


def _is_log(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return _LINE_START.startswith(file.read(len(_LINE_START)))
    return False


def _append(path: Path, line: bytes) -> None:
    with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.seek(max(file.tell() - 1, 0))
        is_torn = file.read(1) not in (b"", b"\n")  # a full disk can cut a line short
        file.write(b"\n" + line if is_torn else line)


def _replace_content(path: Path, content: bytes) -> None:
    """The old file is overwritten afterwards, since deleting one leaves its content on the disk."""
    if sys.platform == "win32":  # which cannot replace a file that is open
        write_atomically(path, content, overwrite=True, renewable=False)
        return
    with path.open("r+b") as old:
        write_atomically(path, content, overwrite=True, renewable=False)
        if (status := os.fstat(old.fileno())).st_nlink == 0:
            old.write(bytes(status.st_size))
            old.flush()
            os.fsync(old.fileno())
