"""The command that runs a station."""

import os
import socket
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

from typer import Option

from hsface.cli.gallery import NewMethod
from hsface.cli.options import (
    TIME_LIMIT,
    CameraSource,
    GalleryPath,
    Log,
    Reading,
    TemplatesOnly,
    TimeLimit,
    Tuning,
)
from hsface.cli.output import print_message, print_result
from hsface.errors import HsfaceError

if TYPE_CHECKING:
    from hsface.gallery import Gallery
    from hsface.station.context import Sample
    from hsface.station.sources import Feed

_MAX_DEFAULT_JOBS = 4  # each holds the gallery and a cube in memory
_MIN_KEY_LENGTH = 16
_DOOR_FMR = 0.001
PORT = 8765
Port = Annotated[int, Option(metavar="N", min=0, max=65535, help="The station's port; 0 takes a free one.")]


@dataclass
class Serving:
    host: Annotated[str, Option(metavar="H", help="Beyond loopback, it needs --cert or --tls-proxy.")] = (
        "127.0.0.1"
    )
    port: Port = PORT
    watch: Annotated[
        Path | None, Option(metavar="DIR", help="Answer each capture that is saved here, on the Live screen.")
    ] = None
    camera: CameraSource = None
    fmr: Annotated[
        float | None,
        Option(metavar="RATE", help="For all keys: as calibrated or 0.01, and with --webhook at most 0.001."),
    ] = None
    webhook: Annotated[
        str | None, Option(metavar="URL", help="POST each visit here, signed with HSFACE_WEBHOOK_SECRET.")
    ] = None
    name: Annotated[
        str | None,
        Option(
            "--name", metavar="NAME", help="The station's name in posts and the log. Otherwise, the host's."
        ),
    ] = None
    allow_unchecked_skin: Annotated[
        bool,
        Option("--allow-unchecked-skin", help="With --webhook, let a face match whose skin was not checked."),
    ] = False
    log: Log = None
    log_days: Annotated[
        int | None, Option(metavar="N", min=1, help="Drop the log's lines after so many days.")
    ] = None
    cert: Annotated[Path | None, Option(metavar="FILE", help="A TLS certificate, as PEM.")] = None
    key: Annotated[Path | None, Option(metavar="FILE", help="The certificate's private key.")] = None
    tls_proxy: Annotated[bool, Option("--tls-proxy", help="A proxy in front provides TLS.")] = False
    jobs: Annotated[
        int | None, Option(metavar="N", min=1, help="Processes to use; the cores, up to 4, if not given.")
    ] = None
    max_upload: Annotated[int, Option(metavar="MB", min=1, help="The most that one request may send.")] = 8000
    time_limit: TimeLimit = TIME_LIMIT


def serve(
    path: GalleryPath,
    *,
    serving: Serving,
    method: NewMethod = None,
    templates_only: TemplatesOnly = False,
    tuning: Tuning,
    reading: Reading,
) -> None:
    """Run a web page and an HTTP API for a gallery, which need not exist yet.

    HSFACE_TOKEN sets the token, and HSFACE_IDENTIFY_TOKEN a key that can only identify and verify. For keys
    that last, see hsface keys.
    """
    from hsface.gallery import Gallery

    gallery = Gallery(
        path, method, settings=tuning.settings, options=reading.options, templates_only=templates_only
    )
    run_station(gallery, serving)


def run_station(
    gallery: "Gallery",
    serving: Serving,
    samples: Sequence["Sample"] = (),
    camera: "Feed | None" = None,
    *,
    open_browser: bool = False,
) -> None:
    from hsface.decision.rule import checked_fmr
    from hsface.pipeline.camera import Camera
    from hsface.station import access, server
    from hsface.station.address import Address
    from hsface.station.uploads import Limits
    from hsface.station.webhook import Webhook
    from hsface.threads import cpu_count

    if serving.log_days and not serving.log:
        raise HsfaceError("--log-days goes with --log")
    address = Address(serving.host, serving.port, serving.cert, serving.key, serving.tls_proxy)
    keys = access.Keys.of(gallery.path)
    name, fmr = serving.name or socket.gethostname(), serving.fmr
    journal = gallery.log_to(serving.log, serving.log_days, name)
    webhook = Webhook(serving.webhook, name, journal) if serving.webhook else None
    gallery.require_skin = bool(webhook) and not serving.allow_unchecked_skin
    if webhook and fmr is None:
        calibration = gallery.calibration if gallery.path.exists() else None
        fmr = min(_DOOR_FMR, calibration.fmr if calibration else 1)
    if fmr is not None:
        checked_fmr(fmr)
    if serving.camera is not None:
        camera = Camera(serving.camera, gallery.reader, serving.time_limit, paced=True)
    if webhook and not (serving.watch or camera):
        print_message("Only visits are posted to the webhook, and without --watch or --camera there are none")

    def announce(url: str) -> None:
        print_result(f"Serving {gallery.path}. Ctrl-C stops it.")
        for label, variable, key in (
            ("Open:         ", access.FULL_VARIABLE, keys.full),
            ("Identify only:", access.IDENTIFY_VARIABLE, keys.identify),
        ):
            # A key that the user chose is valid for long, so it is not printed where a log might keep it.
            link = f"{url} with the token in {variable}" if os.environ.get(variable) else f"{url}?token={key}"
            print_result(f"{label} {link}")
            if len(key) < _MIN_KEY_LENGTH:
                print_message(
                    f"{variable} is short enough to guess: use {_MIN_KEY_LENGTH} random characters or more"
                )
        if open_browser:
            _open_in_browser(f"{url}?token={quote(keys.full, safe='')}")

    with suppress(KeyboardInterrupt):
        server.serve(
            gallery,
            address,
            keys,
            Limits(serving.max_upload * 10**6),
            jobs=serving.jobs or min(cpu_count(), _MAX_DEFAULT_JOBS),
            time_limit=serving.time_limit,
            fmr=fmr,
            webhook=webhook,
            announce=announce,
            watched=serving.watch,
            camera=camera,
            samples=samples,
        )


def _open_in_browser(link: str) -> None:
    """Only for a person at a desktop: elsewhere, a text browser would take over the terminal."""
    import webbrowser

    has_desktop = sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if has_desktop and sys.stdout.isatty():
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
