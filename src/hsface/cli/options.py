"""Options that several commands share.

A dataclass here is a group of options. A command takes the whole group as one parameter: see `with_option_groups`.
"""

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from hsface.cli.output import progress_bar
from hsface.errors import HsfaceError

if TYPE_CHECKING:
    from hsface.evaluation.protocols import Protocol
    from hsface.face.locate import FaceChoice
    from hsface.io import Capture, ReadOptions
    from hsface.pipeline.workers import Workers

Json = Annotated[bool, Option("--json", help="Print JSON, one object a line.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace files that are already there.")]
Report = Annotated[
    Path | None, Option(metavar="DIR", help="Write an HTML report, its plots and the scores here.")
]
Fmr = Annotated[float, Option(metavar="RATE", help="The share of strangers that may come out as a match.")]
GalleryFmr = Annotated[
    float | None,
    Option(metavar="RATE", help="The share of strangers that may match: as calibrated, or else 0.01."),
]
GalleryMethod = Annotated[
    str | None,
    Option("--method", metavar="M", help="The gallery's method as package.module:Class, if it is your own."),
]
GalleryPath = Annotated[Path, Argument(metavar="GALLERY", help="The gallery file.")]
Paths = Annotated[list[Path], Argument(metavar="PATH", help="Captures, folder trees of them, or manifests.")]
TemplatesOnly = Annotated[
    bool, Option("--templates-only", help="For a new gallery: keep neither portraits nor the sources' paths.")
]
Log = Annotated[Path | None, Option(metavar="FILE", help="Append answers and changes here, as JSON lines.")]
CameraSource = Annotated[
    str | None,
    Option(
        "--camera",
        metavar="SOURCE",
        help="Answer each visitor at a device number, a stream's address or a video.",
    ),
]
TIME_LIMIT = 120
TimeLimit = Annotated[
    int,
    Option(
        metavar="SECONDS",
        min=0,
        max=86_400,
        envvar="HSFACE_TIME_LIMIT",
        help="Give up a capture after this long; 0 never does.",
    ),
]
Seed = Annotated[int, Option(metavar="S", help="The seed of all random choices.")]
Repeats = Annotated[int, Option(metavar="R", help="How often a random split is drawn.")]
Face = Annotated[
    str | None,
    Option(
        metavar="WHICH",
        help="Of several faces: largest, left, right, or 1-9 from the left. Or cropped, if the frame is the face.",
    ),
]


def face_choice(text: str | None) -> "FaceChoice":
    from hsface.face.locate import FaceChoice
    from hsface.matching.settings import checked

    return checked("--face", text or "only", FaceChoice)


@dataclass
class Reading:
    bands: Annotated[
        str | None, Option(metavar="RANGES", help="Keep only these bands: 7-30, or 450-680nm.")
    ] = None
    wavelengths: Annotated[
        str | None, Option(metavar="NM", help="The bands' centres: 400:700:10, or a list.")
    ] = None
    dark: Annotated[Path | None, Option(metavar="FILE", help="A dark reference.")] = None
    white: Annotated[Path | None, Option(metavar="FILE", help="A white reference.")] = None
    variable: Annotated[
        str | None, Option(metavar="NAME", help="The array to take from a .mat, .h5, .nc or .npz.")
    ] = None
    band_axis: Annotated[
        int | None, Option(metavar="0|1|2", help="The axis of a bare array that holds the bands.")
    ] = None
    folders: Annotated[
        str, Option(metavar="KIND", help="What numbered images are: bands, photos, frames (a burst) or auto.")
    ] = "auto"
    mosaic: Annotated[
        str | None, Option(metavar="RxC", help="Split a snapshot camera's frame by its filter pattern: 4x4.")
    ] = None
    person_level: Annotated[
        int | None,
        Option(
            metavar="N", help="The folder that names the person: 1 for alice/x.hdr, 2 for alice/day1/x.hdr."
        ),
    ] = None
    aspect: Annotated[
        float | None, Option(metavar="R", help="Correct an image that is R times too tall.")
    ] = None

    @property
    def options(self) -> "ReadOptions":
        from hsface.io import ReadOptions

        return ReadOptions(**asdict(self))


@dataclass
class Tuning:
    face: Face = None
    pairs: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting of the method. Repeatable.")
    ] = None
    embedder: Annotated[
        str | None,
        Option(
            metavar="NETWORK",
            help="fusion's face network: sface (the default), none, or an ONNX or dlib file.",
        ),
    ] = None

    @property
    def settings(self) -> dict[str, str]:
        if malformed := [pair for pair in self.pairs or () if "=" not in pair]:
            raise HsfaceError(f"--set takes KEY=VALUE, got {malformed[0]!r}")
        named = {key: value for key, value in (("face", self.face), ("embedder", self.embedder)) if value}
        return dict(pair.split("=", 1) for pair in self.pairs or ()) | named


@dataclass
class Running:
    jobs: Annotated[
        int | None, Option(metavar="N", min=1, help="Processes to use; all cores if not given.")
    ] = None
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Extract on this Dask cluster.")] = None
    time_limit: TimeLimit = TIME_LIMIT

    @contextmanager
    def workers(self, total: int | None) -> Iterator["Workers"]:
        """Workers that move a progress bar."""
        from hsface.pipeline.workers import Workers

        with (
            progress_bar(total) as advance,
            Workers(self.jobs, self.scheduler, advance, self.time_limit) as workers,
        ):
            yield workers


@dataclass
class Splitting:
    split: Annotated[
        str | None,
        Option(metavar="KIND", help="first, random (the default), visit, kfold, loo, or a manifest's roles."),
    ] = None
    train: Annotated[
        int | None, Option(metavar="N", help="Captures or sessions to enrol of each person; 1 if not given.")
    ] = None
    repeats: Repeats = 10
    folds: Annotated[int, Option(metavar="K", help="The number of parts for kfold.")] = 5
    hold_out: Annotated[
        bool, Option("--hold-out", help="With kfold: test each part of the people, and train on the others.")
    ] = False
    seed: Seed = 0
    probes: Annotated[
        Path | None, Option(metavar="DIR", help="Probe with these, and enrol all of DATASET.")
    ] = None
    strangers: Annotated[
        Path | None, Option(metavar="DIR", help="Captures of people who are not enrolled.")
    ] = None
    attacks: Annotated[
        list[Path] | None,
        Option(
            metavar="PATH",
            help="Prints or screens, which should be refused. Each subfolder is one kind. Repeatable.",
        ),
    ] = None
    training: Annotated[
        Path | None,
        Option(metavar="DIR", help="Other people, for a method that learns. Neither enrolled nor probed."),
    ] = None

    def protocol(self, captures: Sequence["Capture"]) -> "Protocol":
        from hsface.evaluation.protocols import Protocol
        from hsface.evaluation.run import default_split

        if self.probes and not self.hold_out and (self.split or self.train is not None):
            raise HsfaceError(
                "--probes enrols all of the dataset, so it goes with neither --split nor --train"
            )
        split = self.split or (default_split(captures) if self.train is None else "random")
        train = 1 if self.train is None else self.train
        return Protocol(split, train, self.repeats, self.folds, self.seed, self.hold_out)


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of each dataclass parameter as options, and hand them to the command as one."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command, assigned=("__name__", "__doc__"))
    def flat(**values: Any) -> None:
        grouped = {
            name: group(**{key: values.pop(key) for key in fields[name]}) for name, group in groups.items()
        }
        command(**values, **grouped)

    parameters = [p for name, p in own.items() if name not in groups]
    parameters += [p for group in fields.values() for p in group.values()]
    del flat.__wrapped__
    flat.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])  # type: ignore[attr-defined]
    flat.__annotations__ = {p.name: p.annotation for p in parameters}
    return flat
