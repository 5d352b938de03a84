"""Posting each visit to a door controller: once, signed, and only while it is fresh."""

import hmac
import json
import logging
import os
import secrets
import threading
import time
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

from hsface.errors import HsfaceError
from hsface.gallery.journal import Journal

_log = logging.getLogger(__name__)
SECRET_VARIABLE = "HSFACE_WEBHOOK_SECRET"
_FRESH_SECONDS = 3  # from the answer to the first byte that is sent
_REPLY_SECONDS = 10
_FIELDS = ("status", "name", "time", "skin")


class Webhook:
    """Each post has a thread of its own and no second try, so a dead receiver holds up nothing."""

    def __init__(self, url: str, station: str, journal: Journal) -> None:
        self._station, self._journal = station, journal
        try:
            self._url = urlsplit(url)
            is_plain = self._url.scheme in ("http", "https") and self._url.hostname and self._url.port != 0
        except ValueError:
            is_plain = False
        if not is_plain or self._url.username or not url.isascii():
            cause = "a webhook takes an http or https address, without a user name"
            raise HsfaceError(cause, "bad_option", option="webhook")
        self._secret = os.environ.get(SECRET_VARIABLE, "").encode()
        self.problem: str | None = None
        if not self._secret:
            _log.warning("%s is not set, so the receiver cannot tell posts from forged ones", SECRET_VARIABLE)

    def post(self, answer: dict[str, Any]) -> None:
        visit = {"id": secrets.token_hex(8), "station": self._station} | {key: answer[key] for key in _FIELDS}
        threading.Thread(target=self._deliver, args=[visit, time.monotonic()], daemon=True).start()

    def _deliver(self, visit: dict[str, Any], answered: float) -> None:
        try:
            status = self._send(json.dumps(visit).encode(), answered)
            problem = f"HTTP {status}" if status >= 300 else None
        except (OSError, HTTPException, ValueError) as error:
            problem = str(error) or type(error).__name__
        if problem:
            if problem != self.problem:
                _log.warning("a visit could not be posted to %s: %s", self._url.hostname, problem)
            fields = {"status": visit["status"], "name": visit["name"], "error": problem}
            self._journal.record("post_failed", **fields, by="watch")
        self.problem = problem

    def _send(self, body: bytes, answered: float) -> int:
        """Returns the HTTP status. It follows no proxy and no redirect, so names go only to the given address."""
        url, headers = self._url, {"Content-Type": "application/json"}
        if self._secret:
            headers["X-Hsface-Signature"] = f"sha256={hmac.digest(self._secret, body, 'sha256').hex()}"
        target = (url.path or "/") + (f"?{url.query}" if url.query else "")
        kind = HTTPSConnection if url.scheme == "https" else HTTPConnection
        with closing(kind(str(url.hostname), url.port, timeout=_FRESH_SECONDS)) as connection:
            connection.connect()
            if time.monotonic() - answered > _FRESH_SECONDS:
                raise TimeoutError("it answered too late")
            connection.sock.settimeout(_REPLY_SECONDS)
            connection.request("POST", target, body, headers)
            return connection.getresponse().status
