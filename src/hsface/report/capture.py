"""One page that shows a capture as the methods see it."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from hsface.acquisition.acquire import AcquiredFace, acquire
from hsface.acquisition.bands import Bands
from hsface.acquisition.repair import repair
from hsface.cube import Cube
from hsface.errors import NoFaceError, Problem, SeveralFacesError
from hsface.face import regions
from hsface.face.chip import BETWEEN_EYES, to_standard
from hsface.face.locate import FaceChoice
from hsface.files import write_atomically
from hsface.imaging import geometry
from hsface.imaging.blend import BandStatistics, tone_map
from hsface.imaging.colour import linear_bands, render
from hsface.methods.fsbemd import Fsbemd
from hsface.methods.hyperfea import HyperFea, mean_and_farthest
from hsface.methods.mnf_hog_crc import MnfHogCrc, band_groups, ten_mnf_bands
from hsface.report.findings import Chart
from hsface.report.page import image_data_uri, png_data_uri, render_page
from hsface.report.plots import draw_files
from hsface.report.regions import draw_landmarks, draw_regions, plot_spectra

_MAX_SLIDES = 100


def write_inspection(
    cube: Cube, name: str, path: Path, choice: FaceChoice = "only", *, overwrite: bool = False
) -> Problem | None:
    """Write the page. If it shows no face, return why."""
    capture, cube = cube, repair(cube)
    stack = linear_bands(cube)
    x_label = "Band" if cube.wavelengths is None else "Wavelength, nm"
    positions = np.arange(1, cube.n_bands + 1) if cube.wavelengths is None else cube.wavelengths
    slides = [
        {
            "label": f"band {index + 1}"
            + ("" if cube.wavelengths is None else f", {positions[index]:g} nm")
            + " (bad)" * (index in cube.bad_bands),
            "image": image_data_uri(tone_map(stack[index].astype(np.float32)), 360),
        }
        for index in range(0, cube.n_bands, math.ceil(cube.n_bands / _MAX_SLIDES))
    ]
    noise = 100 * BandStatistics(stack).noise / np.maximum(np.abs(stack.mean(axis=(1, 2))), 1e-30)
    charts = [
        Chart("noise", "Noise by band", x_label, "Noise, % of the band's mean", {"noise": (positions, noise)})
    ]
    face, problem = None, None
    try:
        acquired = acquire(capture, choice)
        face = _face_part(acquired, choice, positions, x_label)
        charts.append(Chart("motion", "Motion by band", x_label, "Pixels, or degrees", _motion(acquired)))
    except (NoFaceError, SeveralFacesError) as error:
        problem = error.problem
    page = render_page(
        "inspect.html",
        name=name,
        about=f"{cube.data.shape[0]} x {cube.data.shape[1]} pixels, {Bands.of(cube)}",
        colour=image_data_uri(render(stack, cube.wavelengths)),
        slides=slides,
        plots=[(chart.title, png_data_uri(draw_files(chart)["png"])) for chart in charts if cube.n_bands > 1],
        face=face,
        problem=problem,
    )
    write_atomically(path, page, overwrite=overwrite)
    return problem


def _motion(acquired: AcquiredFace) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    aligned, to_capture = acquired.aligned, to_standard(acquired.face.landmarks)
    motions = aligned.chip.motions
    # A cube of many bands has had its neighbouring bands averaged, so there may be fewer motions than bands.
    numbers = np.linspace(1, acquired.cube.n_bands, len(motions))
    positions = numbers if aligned.wavelengths is None else aligned.wavelengths
    shifts = np.array([geometry.apply(to_capture @ motion, BETWEEN_EYES) for motion in motions])
    parts = {
        "right": shifts[:, 0],
        "down": shifts[:, 1],
        "turn": np.degrees(np.arctan2(motions[:, 1, 0], motions[:, 0, 0])),
    }
    return {name: (positions, values - np.median(values)) for name, values in parts.items()}


def _face_part(
    acquired: AcquiredFace, choice: FaceChoice, positions: np.ndarray, x_label: str
) -> dict[str, Any]:
    quality, cube = acquired.quality, acquired.cube
    level = HyperFea(face=choice).level(acquired)
    image = render(linear_bands(Cube.from_stack(level.bands, cube.wavelengths)), cube.wavelengths)
    mnf_bands = ten_mnf_bands(MnfHogCrc(face=choice).crop_face(acquired))
    modes = Fsbemd(face=choice).extract_face(acquired)["modes"]
    return {
        "landmarks": image_data_uri(draw_landmarks(image, level.landmarks), 560),
        "regions": image_data_uri(draw_regions(image, level.landmarks), 560),
        "spectra": png_data_uri(plot_spectra(positions, mean_and_farthest(level)[:, 0], x_label)),
        "quality": quality,
        "names": list(zip(regions.NAMES, acquired.aligned.visible, strict=True)),
        "mnf": [
            (f"bands {a + 1}-{b}", _stretched(band))
            for (a, b), band in zip(band_groups(cube.n_bands), mnf_bands, strict=True)
        ],
        "modes": [
            (f"mode {n}" if n < len(modes) else "residue", _stretched(mode))
            for n, mode in enumerate(modes, 1)
        ],
    }


def _stretched(image: np.ndarray) -> str:
    low, high = np.percentile(image, [0.5, 99.5])
    return image_data_uri((image - low) / (high - low or 1))
