"""Reading format 1, as hsface 0.1.0 wrote it, into today's records. Nothing here may change with the methods."""

import sqlite3
import zlib
from dataclasses import replace

import numpy as np

from hsface.gallery.names import normalised
from hsface.gallery.records import Recipe, Row, layout_of
from hsface.methods.comparison import Template

_PADDED_BANDS = 40
_N_COVERS = 3


def read_rows(db: sqlite3.Connection, recipe: Recipe) -> tuple[Recipe, list[Row]]:
    """Raises ValueError if a capture is damaged."""
    rows = []
    for number, *fields, crc in db.execute(
        "SELECT id, person, digest, template, crc FROM captures ORDER BY id"
    ):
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
    """Every value is kept. Spectra are padded to 40 bands, and the embeddings for covers are unknown."""
    n_bands = len(old["wavelengths"])
    new = {**old, "n_bands": np.array(n_bands, np.uint8)}
    for name in ("spectra", "variances", "wavelengths"):
        new[name] = np.full((*old[name].shape[:-1], _PADDED_BANDS), np.nan, np.float32)
        new[name][..., :n_bands] = old[name]
    if "embedding" in new:
        new["embeddings"] = np.full((_N_COVERS, len(old["embedding"])), np.nan, np.float32)
        new["embeddings"][0] = new.pop("embedding")
    return new


def _skin_sample(old: Template) -> bytes:
    whole_face, variances = old["spectra"][-1], old["variances"][-1]
    if np.isnan(whole_face[0]):
        return b""
    unknown_scene = np.full_like(whole_face, np.nan)
    return np.array([old["wavelengths"], whole_face, variances, unknown_scene], "<f4").tobytes()
