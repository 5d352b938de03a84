"""The command that fits a gallery's thresholds to the user's own captures."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hsface.cli.options import Fmr, GalleryMethod, GalleryPath, Json, Log, Reading, Running, Tuning
from hsface.cli.output import print_json, print_message, print_result
from hsface.errors import HsfaceError

if TYPE_CHECKING:
    from hsface.decision.calibration import Calibration
    from hsface.skin.calibration import SkinCalibration

_FACES = {"none": "open faces", "mask": "masks", "glasses": "dark glasses", "both": "masks with dark glasses"}


def calibrate(
    path: GalleryPath,
    *,
    method: GalleryMethod = None,
    strangers: Annotated[
        list[Path] | None, Option(metavar="PATH", help="Captures of people who are not enrolled. Repeatable.")
    ] = None,
    fmr: Fmr = 0.01,
    live: Annotated[
        list[Path] | None, Option(metavar="PATH", help="Live faces: the skin check's reference. Repeatable.")
    ] = None,
    attacks: Annotated[
        list[Path] | None, Option(metavar="PATH", help="Prints and screens, beside --live. Repeatable.")
    ] = None,
    reset: Annotated[bool, Option("--reset", help="Erase all that was calibrated.")] = False,
    as_json: Json = False,
    log: Log = None,
    tuning: Tuning,
    reading: Reading,
    running: Running,
) -> None:
    """Measure a gallery on your own strangers, or its skin check on your own captures, and store the threshold."""
    from hsface.gallery import Gallery

    gallery = Gallery(path, method, settings=tuning.settings, options=reading.options)
    if sum(map(bool, (strangers, live, reset))) != 1 or (attacks and not live):
        raise HsfaceError("give either --strangers PATH, or --live PATH with any --attacks PATH, or --reset")
    gallery.log_to(log)
    if reset:
        gallery.reset_calibration()
        print_result(f"{path}: the built-in thresholds are in use")
        return
    with running.workers(None) as workers:
        if live:
            of_skin = gallery.calibrate_skin(live, attacks or (), workers=workers)
            figures, summary = of_skin.figures, _about_skin(of_skin)
        else:
            found = gallery.calibrate(strangers or (), fmr=fmr, workers=workers)
            figures, summary = asdict(found), _about_strangers(found)
    if as_json:
        print_json({"path": str(path), **figures})
    else:
        print_result(f"{path}: {summary}")


def _about_strangers(found: "Calibration") -> str:
    from hsface.decision.calibration import strangers_needed

    if not found.measured:
        print_message(
            f"it takes {strangers_needed(found.fmr)} people with the same occlusion, or with none, to vouch for a rate "
            f"of {found.fmr:g}: so the threshold may rise, but does not fall"
        )
    changes = [
        f"these strangers need {impostors.threshold(found.fmr):.3g} for {_FACES[occlusion]}"
        for occlusion, impostors in found.measured.items()
    ]
    if found.offset or not changes:
        changes.append(f"every threshold {_change(found.offset)}")
    return (
        f"of {found.captures} captures of {found.people} strangers, {found.matched_before} matched. "
        f"For a rate of {found.fmr:g} {', '.join(changes)}, and {found.matched_after} match"
    )


def _about_skin(found: "SkinCalibration") -> str:
    from hsface.skin.calibration import MIN_CAPTURES

    if found.live < MIN_CAPTURES:
        print_message(f"it takes {MIN_CAPTURES} live captures to move the threshold")
    elif found.attacks < MIN_CAPTURES:
        print_message(
            f"{found.attacks} attacks are too few to show how many pass, which takes {MIN_CAPTURES}: "
            "so the threshold falls by 1 at most"
        )

    def errors(refused: int, passed: int) -> str:
        of_attacks = f" and passes {passed} of {found.attacks} attacks" if found.attacks else ""
        return f"refuses {refused} of {found.live} live captures{of_attacks}"

    reference = found.camera_skin and (
        f". The mean skin of {found.camera_skin.people} person(s) is stored as the camera's reference. "
        "Every probe's skin is now checked, so no photograph matches"
    )
    return (
        f"the built-in skin check {errors(found.refused_before, found.passed_before)}. Its threshold "
        f"{_change(found.offset)}, and it then {errors(found.refused_after, found.passed_after)}{reference or ''}"
    )


def _change(offset: float) -> str:
    return f"moves by {offset:+.2f}" if offset else "stays"
