"""From a multipart request to files in a private folder.

The parts are streamed to their places. Starlette's own form would spool each one first, and has no limit on size.
"""

import asyncio
import errno
import os
import re
import sys
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from fastapi import HTTPException
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request

from hsface.drafts import Draft
from hsface.io.names import is_clutter

_BATCH_BYTES = 4 << 20  # gathered before a thread parses and writes them
_MAX_TEXT_BYTES = 4096  # of a field, or of a part's headers
_MAX_FIELDS = 20
_MAX_DEPTH = 12
_MAX_NAME_BYTES = 255
_FORBIDDEN_ON_WINDOWS = re.compile(r'[<>:"|?*]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.I)
_FORM_WANTED = "send multipart/form-data, with each file in a field called files"


@dataclass(frozen=True)
class Limits:
    """`upload_bytes` and `files` are for one request. `requests` counts the uploads that are under way or waiting."""

    upload_bytes: int
    files: int = 5000
    requests: int = 32
    silent_seconds: float = 30


class Upload:
    """The files of one request under `folder`, in the order in which they came, and its other fields."""

    def __init__(self, folder: Path, boundary: bytes, limits: Limits) -> None:
        self.folder = folder
        self.files: list[Path] = []
        self.fields: dict[str, str] = {}
        self._limits, self._is_complete = limits, False
        self._times_named: Counter[str] = Counter()
        self._file: BinaryIO | None = None
        self._field, self._text, self._n_fields = "", bytearray(), 0
        self._parser = MultipartParser(
            boundary,
            {
                "on_part_begin": self._text.clear,
                "on_header_field": self._add_text,
                "on_header_value": self._add_text,
                "on_header_end": lambda: self._add_text(b"\n", 0, 1),
                "on_headers_finished": self._begin_content,
                "on_part_data": self._add_content,
                "on_part_end": self._end_content,
                "on_end": self._complete,
            },
        )

    def as_sent(self, text: str) -> str:
        """The text with the temporary folder taken out of its paths."""
        return text.replace(f"{self.folder}{os.sep}", "").replace(str(self.folder), self.folder.name)

    @property
    def chosen_folder(self) -> Path:
        """The folder that was sent, if there was just one, and otherwise the upload's own."""
        tops = {file.relative_to(self.folder).parts[0] for file in self.files}
        only = self.folder / min(tops)
        return only if len(tops) == 1 and only.is_dir() and not is_clutter(Path(only.name)) else self.folder

    def is_senders_name(self, person: str) -> bool:
        """Whether a folder's name came from the sender, and was not made up here."""
        return person != self.folder.name and not re.fullmatch(r"\(\d+\)", person)

    def indices_of(self, capture: Path) -> list[int]:
        """The files that would have to be sent again for this capture alone."""
        return [
            index
            for index, file in enumerate(self.files)
            if file.is_relative_to(capture)
            or (capture.suffix.lower() == ".hdr" and capture.with_suffix("") in (file, file.with_suffix("")))
        ]

    def feed(self, chunks: list[bytes], *, is_last: bool = False) -> None:
        try:
            for chunk in chunks:
                self._parser.write(chunk)
        except FormParserError as error:
            raise HTTPException(400, f"the form is damaged: {_FORM_WANTED}") from error
        except OSError as error:
            code = 507 if error.errno in (errno.ENOSPC, errno.EDQUOT) else 400
            name = self.files[-1].relative_to(self.folder)
            raise HTTPException(code, f"{name}: it cannot be stored: {error.strerror}") from error
        if is_last and not self._is_complete:
            raise HTTPException(400, "the form breaks off before its end")
        if is_last and not self.files:
            raise HTTPException(400, f"no file came: {_FORM_WANTED}")

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()

    def _complete(self) -> None:
        self._is_complete = True

    def _add_text(self, data: bytes, start: int, end: int) -> None:
        self._text += data[start:end]
        if len(self._text) > _MAX_TEXT_BYTES:
            raise HTTPException(413, f"a field or a header is over {_MAX_TEXT_BYTES:,} bytes: {_FORM_WANTED}")

    def _begin_content(self) -> None:
        disposition = re.search(rb"^content-disposition(.*)", self._text, re.I | re.M)
        _, options = parse_options_header(bytes(disposition[1]) if disposition else b"")
        self._field = _decoded(options.get(b"name", b""))
        self._text.clear()
        if b"filename" not in options:
            self._n_fields += 1
            if self._n_fields > _MAX_FIELDS:
                raise HTTPException(413, f"the form has more than {_MAX_FIELDS} fields that are not files")
        elif self._field != "files":
            raise HTTPException(400, f"a file came in the field {self._field!r}: {_FORM_WANTED}")
        else:
            self._create(_relative_path(_decoded(options[b"filename"])))

    def _create(self, name: PurePosixPath) -> None:
        if len(self.files) == self._limits.files:
            raise HTTPException(413, f"more than {self._limits.files:,} files came: send fewer at a time")
        # A name's second file goes into a folder "(2)", so that each header stays with its own data.
        self._times_named[str(name).casefold()] += 1
        count = self._times_named[str(name).casefold()]
        path = self.folder / name if count == 1 else self.folder / f"({count})" / name
        self.files.append(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115

    def _add_content(self, data: bytes, start: int, end: int) -> None:
        if self._file:
            self._file.write(memoryview(data)[start:end])
        else:
            self._add_text(data, start, end)

    def _end_content(self) -> None:
        if self._file:
            self.close()
        else:
            self.fields[self._field] = _decoded(self._text)


class UploadReceiver:
    """Receives uploads, within the limits on their size and number."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._n_requests = 0

    @asynccontextmanager
    async def receive(self, request: Request) -> AsyncIterator[Upload]:
        """The files are deleted at the end, whatever happens."""
        kind, options = parse_options_header(request.headers.get("content-type", ""))
        if kind.lower() != b"multipart/form-data" or not 0 < len(options.get(b"boundary", b"")) <= 70:
            raise HTTPException(400, _FORM_WANTED)
        self._check_size(int(request.headers.get("content-length", 0)))
        if self._n_requests >= self.limits.requests:
            cause = f"{self._n_requests} requests are already waiting: try again in a moment"
            raise HTTPException(429, cause, {"Retry-After": "1"})
        scratch = Draft(is_folder=True)
        upload = Upload(scratch.path / "upload", options[b"boundary"], self.limits)
        self._n_requests += 1
        try:
            await self._stream(request, upload)
            yield upload
        finally:
            self._n_requests -= 1
            await asyncio.shield(asyncio.to_thread(_discard, upload, scratch))

    async def _stream(self, request: Request, upload: Upload) -> None:
        stream, chunks, n_received, n_fed = request.stream(), [], 0, 0
        while chunk := await self._next_chunk(stream):
            chunks.append(chunk)
            n_received += len(chunk)
            self._check_size(n_received)
            if n_received - n_fed >= _BATCH_BYTES:
                await run_in_threadpool(upload.feed, chunks)
                chunks, n_fed = [], n_received
        await run_in_threadpool(upload.feed, chunks, is_last=True)

    async def _next_chunk(self, stream: AsyncIterator[bytes]) -> bytes:
        try:
            async with asyncio.timeout(self.limits.silent_seconds):
                return await anext(stream, b"")
        except TimeoutError:
            raise HTTPException(408, f"the upload was silent for {self.limits.silent_seconds:g} s") from None
        except ClientDisconnect:
            raise HTTPException(400, "the connection was dropped") from None

    def _check_size(self, n_bytes: int) -> None:
        if n_bytes > self.limits.upload_bytes:
            raise HTTPException(
                413,
                f"the upload is over the limit of {self.limits.upload_bytes / 1e6:,g} MB: "
                "send fewer captures at a time, or start the station with a higher limit",
            )


def _discard(upload: Upload, scratch: Draft) -> None:
    try:
        upload.close()
    finally:
        scratch.delete()


def _decoded(text: bytes | bytearray) -> str:
    try:
        return text.decode()
    except UnicodeDecodeError:
        raise HTTPException(400, f"{bytes(text[:80])!r} is not UTF-8 text") from None


def _relative_path(name: str) -> PurePosixPath:
    """A file keeps its folders, which show what belongs together. It can never lead out of the upload's folder."""
    parts = [part for part in re.split(r"[/\\]", name) if part not in ("", ".")]
    if not 0 < len(parts) <= _MAX_DEPTH or not all(map(_is_plain_name, parts)):
        raise HTTPException(400, f"{name[:200]!r} cannot be a file's name here: give a plain, relative path")
    return PurePosixPath(*parts)


def _is_plain_name(part: str) -> bool:
    if sys.platform == "win32" and _FORBIDDEN_ON_WINDOWS.search(part):
        return False
    return part != ".." and len(part.encode()) <= _MAX_NAME_BYTES and not re.search(r"[\x00-\x1f\x7f]", part)
