"""Authentication and roles. Access is decided before a request's body is read.

The keys travel in a header and never in a cookie, so a browser adds them to no other site's request.
"""

import ipaddress
import os
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Self
from urllib.parse import urlsplit

from fastapi import HTTPException
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hsface.errors import HsfaceError
from hsface.station.keys import KeyFile

Role = Literal["full", "identify", "door"]


class Caller(NamedTuple):
    """`name` is what the log calls the key."""

    role: Role
    name: str


FULL_VARIABLE, IDENTIFY_VARIABLE = "HSFACE_TOKEN", "HSFACE_IDENTIFY_TOKEN"
# Without a key, the page answers 401 with its sign-in form. It holds nothing about the gallery.
_OPEN_PATHS = ("/api/health", "/")
_IDENTIFY_PATHS = ("/api/identify", "/api/verify", "/api/station", "/openapi.json")
_PATHS_OF_ROLE = {"identify": _IDENTIFY_PATHS, "door": (*_IDENTIFY_PATHS, "/api/live")}
_UPLOAD_PATHS = ("/api/identify", "/api/verify", "/api/enroll")
_MAX_JSON_BYTES = 65_536
_MAX_BYTES_OF_PATH = {"/api/compare": 2**25}  # it takes templates
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


@dataclass(frozen=True, repr=False)
class Keys:
    full: str
    identify: str
    named: KeyFile

    @classmethod
    def of(cls, gallery: Path) -> Self:
        """The full and the identify key are random, unless their environment variables set them."""
        keys = cls(_key_in(FULL_VARIABLE), _key_in(IDENTIFY_VARIABLE), KeyFile(gallery))
        keys.named.read()  # refuses a damaged file now
        if keys.full == keys.identify:
            raise HsfaceError(f"{FULL_VARIABLE} and {IDENTIFY_VARIABLE} must differ")
        return keys

    def caller_of(self, key: str) -> Caller | None:
        given = key.encode(errors="replace")
        if secrets.compare_digest(given, self.full.encode()):
            return Caller("full", "full key")
        if secrets.compare_digest(given, self.identify.encode()):
            return Caller("identify", "identify key")
        with suppress(HsfaceError):  # a damaged file opens nothing
            if known := self.named.find(key):
                return Caller("full" if known.role == "admin" else "door", f"key {known.name}")
        return None


def _key_in(variable: str) -> str:
    key = os.environ.get(variable) or secrets.token_urlsafe(24)
    if not re.fullmatch(r"[!-~]+", key):
        raise HsfaceError(f"{variable} must be ASCII without spaces, since it travels in an HTTP header")
    return key


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


class Guard:
    """Middleware that turns requests away, puts the role into `request.state`, and adds the protective headers.

    A proxy may change the Host header, so behind one that header is not checked.
    """

    def __init__(self, app: ASGIApp, keys: Keys, *, loopback_only: bool, behind_proxy: bool) -> None:
        self.app, self.keys = app, keys
        self.loopback_only, self.behind_proxy = loopback_only, behind_proxy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                if message["status"] == 401:
                    headers["WWW-Authenticate"] = "Bearer"
            await send(message)

        app, request = self.app, Request(scope)
        try:
            self._check_site(request)
            request.state.role, request.state.by = self._caller(request) or (None, None)
            _check_length(request)
        except HTTPException as refusal:
            app = JSONResponse({"detail": refusal.detail}, refusal.status_code)
        await app(scope, receive, send_with_headers)

    def _check_site(self, request: Request) -> None:
        if self.behind_proxy:
            return
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if self.loopback_only and not is_loopback(_name_in(host)):
            raise HTTPException(403, "this station answers only as localhost (it was not told of a proxy)")
        if origin is not None and origin.partition("://")[2] != host:
            raise HTTPException(403, "requests from other sites are refused")

    def _caller(self, request: Request) -> Caller | None:
        path = request.scope["path"]
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            key = request.query_params.get("token", "") if path == "/" else ""
        caller = self.keys.caller_of(key.strip())
        if path in _OPEN_PATHS:
            return caller
        if caller is None:
            raise HTTPException(401, "the token is missing or wrong: send Authorization: Bearer TOKEN")
        if caller.role != "full" and path not in _PATHS_OF_ROLE[caller.role]:
            also = ", and show Live" if caller.role == "door" else ""
            raise HTTPException(403, f"this key can only identify and verify{also}")
        return caller


def _name_in(host_header: str) -> str:
    try:
        return urlsplit(f"//{host_header}").hostname or ""
    except ValueError:
        return ""


def _check_length(request: Request) -> None:
    """Limit the bodies that are read into memory whole. Uploads are streamed, and counted as they come."""
    if request.scope["path"] in _UPLOAD_PATHS:
        return
    if "transfer-encoding" in request.headers:
        raise HTTPException(411, "this request needs a Content-Length")
    limit = _MAX_BYTES_OF_PATH.get(request.scope["path"], _MAX_JSON_BYTES)
    if int(request.headers.get("content-length", 0)) > limit:
        raise HTTPException(413, f"this request may have at most {limit:,} bytes")
