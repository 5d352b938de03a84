"""The formats of earlier releases, read into the current records. No other module knows of them.

The constants here describe old files, so they must not follow changes to the methods.
A ValueError means that the file is damaged.
"""

import json
import logging
import sqlite3
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hsface.decision.calibration import Calibration
from hsface.decision.rule import DEFAULT_FMR
from hsface.errors import Problem
from hsface.gallery import tables
from hsface.gallery.names import normalised
from hsface.gallery.records import Contents, Recipe, Row, layout_of
from hsface.matching.comparison import Template
from hsface.skin.calibration import SkinCalibration

_log = logging.getLogger(__name__)
_PADDED_BANDS = 40
_N_PAINTS = 3
# Format 2 stored four rows with no header. Its first number, a wavelength or NaN, never has these bytes.
_SKIN_HEADER_3, _SKIN_HEADER_5 = b"skn\xc3", b"skn\xc5"
# Before format 5, a dim band's mean kept the lift from noise that was clipped at zero. On simulated cubes, that lift
# was about this many times the stored variance.
_LIFT_PER_VARIANCE = 50
_MAX_NOISE_VARIANCE = 2
_RANGES_OF_0_2_0 = {"0 to 255": "rgb:0..255", "-1 to 1": "rgb:-1..1", "0 to 1": "rgb:0..1"}


def state(db: sqlite3.Connection, version: int | None) -> dict[str, Any]:
    """The stored state, with a `revision` that changes whenever the gallery does."""
    if version == 1:  # which has no revision, and file times alone are too coarse
        return {"revision": db.execute("SELECT count(*), max(id) FROM captures").fetchone()}
    return json.loads(tables.read_json(db, "state")) if version else {}


def read(db: sqlite3.Connection, version: int, path: Path) -> Contents:
    recipe, stored = Recipe.from_json(tables.read_json(db, "recipe")), state(db, version)
    if version == 1:
        recipe, rows = _format_1(db, recipe)
    else:
        rows = list(tables.read_rows(db, 0))
        tables.require_whole(db, stored, len(rows))
    # A file of format 3 may still hold the rows of the formats before it.
    recipe, rows = _with_scenes(
        recipe, [_with_skin_header(_with_all_embeddings(row, recipe)) for row in rows]
    )
    calibrations = _calibrations_of_format_4(stored, path) if version == 4 else _calibrations(stored, path)
    return Contents(path, recipe, format_version=version, **calibrations).with_rows(rows)


def write(db: sqlite3.Connection, contents: Contents) -> None:
    """Give the file the current tables, with the captures that `read` returned."""
    if contents.format_version == 1:
        db.execute("DROP TABLE captures")
    for statement in tables.SCHEMA:
        db.execute(statement)
    if contents.format_version == 1:
        for row in contents.rows:
            tables.insert(db, row)
    else:
        tables.update(db, contents.rows)


def with_stated_input(recipe: Recipe, embedder: str | None) -> Recipe:
    """Before 0.3.0, fusion guessed what pixels an ONNX network takes and did not record it. The guess is made again.

    Guessing needs the network, so it cannot be done while the file is read. `embedder` is the network's path now.
    """
    stored = recipe.settings.get("embedder")
    has_onnx_network = recipe.method == "fusion" and stored and not stored.lower().endswith(".dat")
    if not has_onnx_network or " taking " in recipe.fingerprint:
        return recipe
    guess = _input_guessed_by_0_2_0(embedder or str(stored))
    settings = {**recipe.settings, "embedder_input": guess}
    return replace(recipe, settings=settings, fingerprint=f"{recipe.fingerprint} taking {guess}")


def _input_guessed_by_0_2_0(embedder: str) -> str:
    """The pixel range that best separates the sample faces. Right or wrong, the stored embeddings were made with it."""
    from hsface import downloads
    from hsface.embedders.cache import remembered
    from hsface.embedders.loading import load_network
    from hsface.embedders.paint import mirrored
    from hsface.embedders.scale import portraits_of

    def separation(pixel_range: str) -> float:
        folders = sorted(downloads.sample_faces().glob("s*"))
        paths = tuple(own / f"{number}.pgm" for own in folders for number in (1, 7, 4, 10))
        portraits, people = portraits_of(paths), np.array([path.parent.name for path in paths])
        same = people[:, None] == people
        embed = load_network(embedder, _RANGES_OF_0_2_0[pixel_range]).embed  # type: ignore[arg-type]
        probes = np.array([embed(portrait) for portrait in portraits])
        enrolled = (probes + np.array([embed(mirrored(portrait)) for portrait in portraits])) / 2
        between = np.linalg.norm(probes[:, None] - enrolled, axis=2).astype(float)
        genuine, impostor = between[same & ~np.eye(len(same), dtype=bool)], between[~same]
        return round((impostor.mean() - genuine.mean()) / max(impostor.std(), 1e-9), 1)

    name = f"{load_network(embedder).checksum}-1"  # under which 0.2.0 cached its own guess
    guess = remembered(name, lambda: {"convention": max(_RANGES_OF_0_2_0, key=separation)})
    return _RANGES_OF_0_2_0[guess["convention"]]


def _calibrations(stored: dict[str, Any], path: Path) -> dict[str, Any]:
    """Old calibrations were measured on other scores, so only those that made the gallery stricter are kept."""
    found: dict[str, Any] = {}
    for name, kind in (("calibration", Calibration), ("skin_calibration", SkinCalibration)):
        if not (fields := stored.get(name)):
            continue
        if fields["offset"] > 0 or fields.get("fmr", DEFAULT_FMR) < DEFAULT_FMR:  # a stricter rate stays too
            found[name] = kind(**fields | {"offset": max(fields["offset"], 0)})
        if fields["offset"] <= 0:
            _warn_of_lapse(name.replace("_", " "), path)
    return found


def _calibrations_of_format_4(stored: dict[str, Any], path: Path) -> dict[str, Any]:
    """All is kept but a lowered threshold of the skin check, which was measured on other scores."""
    found: dict[str, Any] = {}
    if fields := stored.get("calibration"):
        found["calibration"] = Calibration.from_json(fields)
    if fields := stored.get("skin_calibration"):
        if fields["offset"] < 0:
            _warn_of_lapse("skin check's lowered threshold", path)
        if skin := fields.get("camera_skin"):
            skin = skin | {"variances": _with_lift(np.array(skin["variances"])).tolist()}
        found["skin_calibration"] = SkinCalibration.from_json(
            fields | {"offset": max(fields["offset"], 0), "camera_skin": skin}
        )
    return found


def _warn_of_lapse(what: str, path: Path) -> None:
    cause = f"its {what} is from an earlier release, and has lapsed"
    _log.warning("%s", Problem(f"{cause}: calibrate again", "calibration_lapsed", path))


def _with_scenes(recipe: Recipe, rows: list[Row]) -> tuple[Recipe, list[Row]]:
    """Format 5 has the variances of what lies beside a face, and fusion's template has that scene too."""
    is_fusion = {"blocks", "spectra", "variances", "n_bands"} <= {name for name, _, _ in recipe.arrays}
    added = [(name, "<f4", (_PADDED_BANDS,)) for name in ("scene", "scene_variances") if is_fusion]
    upgraded = replace(recipe, arrays=sorted([*recipe.arrays, *added]))
    for index, row in enumerate(rows):
        scene = np.full((2, _PADDED_BANDS), np.nan)
        if row.skin:
            sizes, skin = row.skin[4:12], _skin_rows(row.skin)
            scene[:, : skin.shape[1]] = skin[3:5]
            row = row._replace(skin=_SKIN_HEADER_5 + sizes + skin.astype("<f4").tobytes())
        if is_fusion:
            template = recipe.unpack_one(row.template) | {"scene": scene[0], "scene_variances": scene[1]}
            row = row._replace(
                template=upgraded.pack(template | {"variances": _with_lift(template["variances"])})
            )
        rows[index] = row
    return upgraded, rows


def _skin_rows(stored: bytes) -> np.ndarray:
    """The rows of a skin sample, with the scene's variances. A darker scene is noisier in proportion."""
    (n_bands,) = np.frombuffer(stored, "<f4", count=1, offset=8)
    rows = np.frombuffer(stored, "<f4", offset=12).reshape(-1, int(n_bands)).astype(float)
    (nm, values, variances, scene), shading, shading_variances = np.split(rows, [4, 6])
    variances, darkness = _with_lift(variances), np.exp(np.median(values - scene))
    scene_variances = _widened(variances, variances * darkness**2)
    return np.vstack([nm, values, variances, scene, scene_variances, shading, _with_lift(shading_variances)])


def _with_lift(variances: np.ndarray) -> np.ndarray:
    """Variances that cover the lift, which a probe no longer has."""
    return _widened(variances, (_LIFT_PER_VARIANCE * variances) ** 2)


def _widened(variances: np.ndarray, more: np.ndarray) -> np.ndarray:
    """The sum, but not so much that a noisy band would count as a bad one."""
    return np.maximum(variances, np.minimum(variances + more, _MAX_NOISE_VARIANCE))


def _with_all_embeddings(row: Row, recipe: Recipe) -> Row:
    """Format 1 has no embeddings with an occlusion painted on. The plain face's embedding is used for them."""
    if recipe.method != "fusion" or "embeddings" not in (template := recipe.unpack_one(row.template)):
        return row
    embeddings = template["embeddings"]
    template["embeddings"] = np.where(np.isnan(embeddings), embeddings[0], embeddings)
    return row._replace(template=recipe.pack(template))


def _with_skin_header(row: Row) -> Row:
    if not row.skin or row.skin.startswith(_SKIN_HEADER_3):
        return row
    n_bands = len(row.skin) // 16
    return row._replace(skin=_SKIN_HEADER_3 + np.array([False, n_bands], "<f4").tobytes() + row.skin)


def _format_1(db: sqlite3.Connection, recipe: Recipe) -> tuple[Recipe, list[Row]]:
    rows = []
    query = "SELECT id, person, digest, template, crc FROM captures ORDER BY id"
    for number, *fields, crc in db.execute(query):
        person, digest, template = fields
        is_well_typed = list(map(type, fields)) == [str, str, bytes]
        if not is_well_typed or zlib.crc32(template, zlib.crc32(f"{person}{digest}".encode())) != crc:
            raise ValueError("a template fails its checksum")
        rows.append(Row(number, normalised(person), digest, "{}", b"", template))
    if recipe.method != "fusion" or not {"spectra", "wavelengths"} <= {name for name, _, _ in recipe.arrays}:
        return recipe, rows

    blank = {name: np.zeros(shape, dtype) for name, dtype, shape in recipe.arrays}
    upgraded = replace(recipe, arrays=layout_of(_fusion_template(blank)))
    for index, row in enumerate(rows):
        old = recipe.unpack_one(row.template)
        skin = b"" if recipe.bands.is_photograph else _skin_sample(old)
        rows[index] = row._replace(template=upgraded.pack(_fusion_template(old)), skin=skin)
    return upgraded, rows


def _fusion_template(old: Template) -> Template:
    """Every value is kept. Spectra are padded to 40 bands, and the painted embeddings are unknown."""
    n_bands = len(old["wavelengths"])
    new = {**old, "n_bands": np.array(n_bands, np.uint8)}
    for name in ("spectra", "variances", "wavelengths"):
        new[name] = np.full((*old[name].shape[:-1], _PADDED_BANDS), np.nan, np.float32)
        new[name][..., :n_bands] = old[name]
    if "embedding" in new:
        new["embeddings"] = np.full((_N_PAINTS, len(old["embedding"])), np.nan, np.float32)
        new["embeddings"][0] = new.pop("embedding")
    return new


def _skin_sample(old: Template) -> bytes:
    whole_face, variances = old["spectra"][-1], old["variances"][-1]
    if np.isnan(whole_face[0]):
        return b""
    unknown_scene = np.full_like(whole_face, np.nan)
    return np.array([old["wavelengths"], whole_face, variances, unknown_scene], "<f4").tobytes()
