"""Starting a station, and stopping it in good order."""

import logging
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import uvicorn

from hsface import __version__, downloads
from hsface.drafts import sweep
from hsface.gallery import Gallery
from hsface.gallery.sidecars import seen_file
from hsface.station.access import Guard, Keys, is_loopback
from hsface.station.address import Address
from hsface.station.app import create_app
from hsface.station.context import Sample, Service
from hsface.station.live import Live
from hsface.station.pool import GalleryPool
from hsface.station.seen import Seen
from hsface.station.sources import CameraSource, Feed, FolderSource, VisitSource
from hsface.station.uploads import Limits, UploadReceiver
from hsface.station.watcher import check_folder
from hsface.station.webhook import Webhook

_log = logging.getLogger(__name__)
_STOP_SECONDS = 10  # for requests that are under way


def serve(
    gallery: Gallery,
    address: Address,
    keys: Keys,
    limits: Limits,
    *,
    jobs: int,
    time_limit: float,
    announce: Callable[[str], object],
    fmr: float | None,
    webhook: Webhook | None = None,
    watched: Path | None = None,
    camera: Feed | None = None,
    samples: Sequence[Sample] = (),
) -> None:
    """Run until Ctrl-C or SIGTERM. `announce` is given the page's address once the port is open."""
    journal = gallery.journal
    if watched:
        check_folder(watched)
    # This refuses a damaged gallery or the wrong settings now, and not at each request.
    if gallery.method.needs_face:
        downloads.model_path(downloads.DETECTOR)  # once, and not in each worker
    sweep()
    # uvicorn raises the signal again after it has stopped, which must still let the workers be ended.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        pool = stack.enter_context(GalleryPool(gallery, jobs, time_limit))
        listener = stack.enter_context(address.listen())  # after the workers, which must not inherit it
        journal.record("start", gallery=str(gallery.path), fmr=fmr, version=__version__)
        stack.callback(journal.record, "stop")
        live = None
        if watched or camera:
            seen = Seen(seen_file(gallery.path))
            sources: list[VisitSource] = [CameraSource(camera, gallery, seen, fmr)] if camera else []
            sources += [FolderSource(watched, pool, seen, fmr)] if watched else []
            live = stack.enter_context(Live(sources, journal, webhook))
        service = Service(gallery, pool, UploadReceiver(limits), live, samples, fmr, gallery.path.exists())
        app = create_app(service)
        config = uvicorn.Config(
            Guard(app, keys, loopback_only=is_loopback(address.host), behind_proxy=address.behind_proxy),
            ssl_certfile=address.certificate,
            ssl_keyfile=address.private_key,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,  # the link holds the token
            server_header=False,
            timeout_graceful_shutdown=_STOP_SECONDS,
        )
        _pass_on_errors()
        announce(address.url(listener.getsockname()[1]))
        uvicorn.Server(config).run([listener])


class _OneLine(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and (error := record.exc_info[1]):
            _log.error("unexpected failure: %s: %s (HSFACE_DEBUG=1 shows where)", type(error).__name__, error)
        else:
            _log.error("%s", record.getMessage())


def _pass_on_errors() -> None:
    """Log uvicorn's errors as hsface's own. A malformed request is reported only to its sender."""
    handler = logging.StreamHandler() if os.environ.get("HSFACE_DEBUG") else _OneLine(logging.ERROR)
    logging.getLogger("uvicorn").addHandler(handler)
    logging.getLogger("python_multipart").addHandler(logging.NullHandler())
