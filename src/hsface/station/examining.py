"""Whether a capture in a watched folder is complete, and its answer if so. This opens files, so it runs in a worker."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from hsface.acquisition.portrait import jpeg_of
from hsface.cube import Cube
from hsface.errors import HsfaceError, ReadError
from hsface.gallery import Gallery, Identification
from hsface.gallery.visits import Visit
from hsface.io.formats.envi_files import find_data_file
from hsface.io.formats.envi_header import read_header
from hsface.io.formats.series import find_series
from hsface.io.formats.signatures import list_images
from hsface.io.names import suffix
from hsface.pipeline import captures
from hsface.pipeline.checksums import Checksums, strip_checksums
from hsface.pipeline.loaded import LoadedCapture
from hsface.station.views import best_frame, frame_as_jpeg
from hsface.threads import one_thread

_INCOMPLETE = ("file_missing", "cut_off", "band_missing")
# A capture is taken as it is after so many seconds without a change, depending on its state.
QUIET_SECONDS, PATIENCE_SECONDS, PAUSE_SECONDS = 1.0, 10.0, 120.0
_WAIT = {"whole": QUIET_SECONDS, "doubtful": PATIENCE_SECONDS, "incomplete": PAUSE_SECONDS}
_SAMPLED_SPOTS, _SPOT_BYTES = 8, 256


class Progress(NamedTuple):
    """How far a capture has been written.

    Attributes
    ----------
    state : {"whole", "doubtful", "incomplete"}
        It is doubtful if more of it may be on its way, and incomplete if more of it must be.
    last_rows : list of str
        Digests of the rows that are written last. If one is the previous capture's, that is still being overwritten.
    band_files : list of Path
        If the capture is a folder of bands.
    """

    digest: str
    state: Literal["whole", "doubtful", "incomplete"]
    last_rows: Sequence[str] = ()
    band_files: Sequence[Path] = ()


def captures_of(gallery: Gallery, root: Path, files: Sequence[Path]) -> list[Path | None]:
    return captures.captures_of(files, root, gallery.reader.options)


def examine(
    gallery: Gallery, capture: Path, quiet_seconds: float, *, top: int, fmr: float | None
) -> tuple[Progress, Visit | None]:
    """A capture's progress, and its answer if it has been unchanged for long enough. The two share their work."""
    of_file = file_mark(_largest_file(capture))
    try:
        # A burst is answered first, since that finds the frame which stands for it.
        answer = gallery.identify(capture, top=top, fmr=fmr) if gallery.reader.is_burst(capture) else None
        loaded = best_frame(gallery, capture, answer.frames["best"] if answer and answer.frames else None)
    except ReadError as error:
        is_incomplete = error.problem.code in _INCOMPLETE
        progress = Progress(f"{error} {of_file!r}", "incomplete" if is_incomplete else "doubtful")
        return progress, failed_visit(capture, error) if quiet_seconds >= _WAIT[progress.state] else None
    progress = _progress_of(gallery, capture, loaded.cube)
    if quiet_seconds < _WAIT[progress.state]:
        return progress, None
    answer = answer or gallery.identify(loaded, top=top, fmr=fmr)
    image, of_pixels = _image_and_marks(gallery, loaded)
    return progress, Visit(answer, image, marks=(of_pixels, Checksums(filter(None, [of_file]))))


def failed_visit(capture: Path, error: HsfaceError) -> Visit:
    """The error is reported for the capture. One that is about another file, such as the gallery, also names that."""
    if error.problem.path not in (None, str(capture)):
        error = type(error)(error.problem.reworded(error.problem))
    return Visit(Identification.of_failure(str(capture), error), None)


def file_mark(file: Path) -> bytes | None:
    """A checksum of a few spots of a file. It needs no decoding, so it is quick enough for thousands of files."""
    with suppress(OSError), file.open("rb", buffering=0) as opened:
        hasher = hashlib.sha256(str(size := file.stat().st_size).encode())
        for spot in range(_SAMPLED_SPOTS):
            opened.seek(size * (2 * spot + 1) // (2 * _SAMPLED_SPOTS))
            hasher.update(opened.read(_SPOT_BYTES))
        return hasher.digest()[:8]
    return None


def _largest_file(capture: Path) -> Path:
    with suppress(HsfaceError, OSError, ValueError):  # reading it says what is wrong
        if capture.is_dir():
            return max(filter(Path.is_file, capture.rglob("*")), key=lambda file: file.stat().st_size)
        if suffix(capture) == ".hdr":
            return find_data_file(capture, read_header(capture))
    return capture


def _image_and_marks(gallery: Gallery, loaded: LoadedCapture) -> tuple[bytes, Checksums]:
    """A JPEG file of the face, or of the frame if it has none, and the checksums by which a replay is known."""
    with one_thread():
        try:
            acquired = loaded.face(gallery.setup.method.face)
        except HsfaceError:
            return frame_as_jpeg(loaded.cube), strip_checksums(loaded.cube)
        rows = acquired.face.landmarks[:, 1] / len(acquired.picture)
        return jpeg_of(acquired.portrait.to_bytes()), strip_checksums(loaded.cube, (rows.min(), rows.max()))


def _progress_of(gallery: Gallery, capture: Path, cube: Cube) -> Progress:
    # Whatever the interleave, the last row of an outer band is written last.
    last_rows = [cube.data[-1, :, band] for band in {0, cube.n_bands - 1} - set(cube.bad_bands)]
    digests = [hashlib.sha256(row.tobytes()).hexdigest() for row in last_rows if row.min() < row.max()]
    series = find_series(list_images(capture)) if capture.is_dir() else []
    whole = Progress(
        cube.digest(), "whole", () if cube.is_photograph else digests, series[0].files if series else ()
    )
    if cube.n_bands < _bands_of_cubes(gallery) and (capture.is_dir() or cube.is_photograph):
        # A folder of bands starts as one grey image, and a preview may come before its cube.
        is_band = capture.is_dir() or (cube.n_bands == 1 and any(map(str.isdigit, capture.stem)))
        return whole._replace(state="incomplete" if is_band else "doubtful")
    return whole if all(row.any() for row in last_rows) else whole._replace(state=_ending_in_zeros(cube))


def _ending_in_zeros(cube: Cube) -> Literal["doubtful", "incomplete"]:
    """A preallocated file has zeros where the camera has not written yet. A photograph may just have a black edge."""
    rest = cube.data[-max(len(cube.data) // 8, 1) :]
    return "doubtful" if cube.is_photograph or (rest[..., 0].any() and rest[..., -1].any()) else "incomplete"


def _bands_of_cubes(gallery: Gallery) -> int:
    """The gallery's number of bands, or zero if it holds photographs or nothing."""
    recipe = gallery.setup.recipe
    return recipe.bands.count if recipe and (recipe.bands.count > 3 or recipe.bands.wavelengths) else 0
