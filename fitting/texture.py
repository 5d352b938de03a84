"""Fits src/hsface/matching/texture_model.npz: the mean face, and the whitening.

python -m fitting.texture DATA      (as in photo_sets.py)
"""

import pickle
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from fitting.photo_sets import CONDITIONS, STUDIOS, extract, photos
from hsface.face.texture import DIRECTIONS
from hsface.matching.texture import MODEL_FILE, Texture, TextureModel

# Most of a cell's mean is contrast, not direction.
WITHOUT_CONTRAST = np.kron(np.eye(4), np.eye(DIRECTIONS) - 0.7 / DIRECTIONS).astype(np.float32)
# These were chosen on ORL, London, Yale and Canada.
CONDITION_WEIGHT = 4.0  # of the shifts from blur, shadow, glasses and studios, against people's differences
SHARED_COVARIANCE = 0.15  # what each block borrows from all the others
RIDGE = 0.03


def fit(templates):
    """From {(set, condition): {Photo: template}}."""
    names = sorted({name for name, _ in templates})
    shifts = []
    for (name, condition), changed in templates.items():
        if condition:
            # Both sides of the face, since a shadow may fall on either.
            pairs = [
                (own, templates[name, ""][replace(photo, condition="")]) for photo, own in changed.items()
            ]
            shifts += list(
                np.mean([a["views"][:, 0].astype(float) - b["views"][:, 0] for a, b in pairs], axis=0)
            )
    studios = [
        np.vstack([own["views"][:, 0] for own in templates[name, ""].values()]).astype(float)
        for name in names
    ]
    studio_means = np.array([blocks.mean(axis=0) for blocks in studios])
    mean_face = studio_means.mean(axis=0)
    covariance = np.mean([block_covariance(blocks - mean_face) for blocks in studios], axis=0)
    covariance += CONDITION_WEIGHT * block_covariance(np.vstack([shifts, studio_means - mean_face]))
    covariance += SHARED_COVARIANCE * (covariance.mean(axis=0) - covariance)
    variances, axes = np.linalg.eigh(covariance)
    whitening = axes / np.sqrt(variances + RIDGE * variances.mean(axis=1, keepdims=True))[:, None]
    return TextureModel(mean_face.astype(np.float32), (WITHOUT_CONTRAST @ whitening).astype(np.float32))


def block_covariance(deviations):
    by_block = (deviations @ WITHOUT_CONTRAST).transpose(1, 0, 2)
    return by_block.transpose(0, 2, 1) @ by_block / len(deviations)


def without_each_studio(data, beside=None):
    """{set: the model fitted on the other three}. It is kept in a file beside the given one."""
    cache_file = beside and beside.with_name("texture-models.pickle")
    if cache_file and cache_file.exists():
        return pickle.loads(cache_file.read_bytes())
    templates = all_templates(data)
    models = {name: fit({key: own for key, own in templates.items() if key[0] != name}) for name in STUDIOS}
    if cache_file:
        cache_file.write_bytes(pickle.dumps(models))
    return models


def all_templates(data):
    templates = {}
    for name in STUDIOS:
        for condition in ("", *CONDITIONS):
            own = photos(data, name, condition)
            results = extract([Texture()], own)
            templates[name, condition] = {
                p: r.template for p, (r,) in zip(own, results, strict=True) if r.template
            }
    return templates


def main(data):
    model = fit(all_templates(data))
    np.savez_compressed(MODEL_FILE, mean_face=model.mean_face, whitening=model.whitening.astype(np.float16))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
