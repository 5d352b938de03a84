"""Downloads one file over HTTP, and checks it against a SHA-256.

This is not pooch, which would also retry a plain refusal or a missing network, send the credentials in ~/.netrc,
and wait on a name lookup without a limit. A command that can do without the file must find that out at once.
"""

import hashlib
import os
import threading
import time
from concurrent.futures import Future
from typing import Any

from hsface.errors import ModelError

_TRIES, _SECONDS_TO_ANSWER = 3, 6
_MAX_BYTES = 10**8


def download(address: str, sha256: str) -> bytes:
    """The file's content. Only a fault that may be temporary is tried again."""
    from http.client import HTTPException
    from urllib.error import HTTPError, URLError

    for number in range(1, _TRIES + 1):
        try:
            with _open(address) as reply:
                content = reply.read(_MAX_BYTES)
            if hashlib.sha256(content).hexdigest() == sha256:
                return content
            cause, is_temporary = "the file has the wrong checksum", True
        except HTTPError as error:
            error.close()
            cause = f"HTTP {error.code} {error.reason}"
            is_temporary = error.code in (408, 429) or error.code >= 500
        except (OSError, HTTPException) as error:
            reason = error.reason if isinstance(error, URLError) else error
            cause = str(reason) or f"no answer within {_SECONDS_TO_ANSWER} s"
            is_temporary = isinstance(reason, TimeoutError | ConnectionResetError | HTTPException)
        if not is_temporary or number == _TRIES:
            break
        time.sleep(number / 2)
    raise ModelError(cause)


def _open(address: str) -> Any:
    """The server's reply. A name lookup obeys no timeout, so it runs in a thread that can be abandoned."""
    import ssl
    from urllib.request import urlopen

    import certifi  # some builds of Python come without any certificates

    context = ssl.create_default_context()
    context.load_verify_locations(os.environ.get("REQUESTS_CA_BUNDLE") or certifi.where())
    reply: Future[Any] = Future()

    def ask() -> None:
        try:
            reply.set_result(urlopen(address, timeout=_SECONDS_TO_ANSWER, context=context))
        except Exception as error:
            reply.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return reply.result(_SECONDS_TO_ANSWER + 1)
