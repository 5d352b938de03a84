"""Where a station listens."""

import os
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path

from hsface.errors import HsfaceError
from hsface.station.access import is_loopback


@dataclass(frozen=True)
class Address:
    """Beyond loopback, something must encrypt the traffic: a certificate, or a proxy in front."""

    host: str
    port: int
    certificate: Path | None = None
    private_key: Path | None = None
    behind_proxy: bool = False

    def __post_init__(self) -> None:
        if self.certificate:
            _check_certificate(self.certificate, self.private_key)
        elif self.private_key:
            raise HsfaceError("a private key goes with a certificate", "needs_tls")
        elif not (is_loopback(self.host) or self.behind_proxy):
            cause = f"the host {self.host} would send faces and the token over the network in the clear"
            raise HsfaceError(cause, "needs_tls")

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            listener = socket.create_server((self.host, self.port), family=family)
        except OSError as error:
            why = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
            raise HsfaceError(
                f"cannot listen on {self.host} port {self.port}: {why}", "cannot_listen"
            ) from error
        # Connections inherit this. Without it, a reply's body waits 40 ms for its headers to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener

    def url(self, port: int) -> str:
        host = socket.gethostname() if self.host in ("", "0.0.0.0", "::") else self.host
        return f"{'https' if self.certificate else 'http'}://{f'[{host}]' if ':' in host else host}:{port}/"


def _check_certificate(certificate: Path, private_key: Path | None) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, private_key, "")
    except OSError as error:
        why = (
            "it is not a PEM certificate with its key" if isinstance(error, ssl.SSLError) else error.strerror
        )
        files = f"{certificate} with {private_key}" if private_key else certificate
        raise HsfaceError(f"{files}: cannot be used for TLS: {why}") from error
