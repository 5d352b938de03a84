"""Simulated cubes of 900-1700 nm for pictures.py: ORL's photographs with NIST's skin, and pictures on USGS's materials.

    python benchmarks/swir_cubes.py DATA OUT [SEED]

The papers and plastics are those that `fit_skin.fit(leave_out=True)` does not see. Each capture gets up to 20 % of
another lamp, a filter that has drifted, flare, and a gain for each band.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import hsface
from fitting.measured_spectra import nist_skin, usgs_materials
from hsface.face.landmarks import MOUTH_CORNERS, eye_centres
from hsface.imaging import geometry
from hsface.io.names import natural_key
from hsface.simulation.pictures import halogen
from hsface.simulation.simulator import SHAPE, Simulator, _frame

NM = np.linspace(900, 1700, 41)
PARTS = {"gallery": (1, 2), **dict.fromkeys(("probe", "mask", "print", "worn_print", "worn_eyes"), (3, 4, 5))}


@dataclass(frozen=True, eq=False)
class MeasuredSimulator(Simulator):
    spectrum: np.ndarray = None
    material: np.ndarray = None
    part: str = ""
    shown: hsface.Cube = None  # the photograph that is printed

    def skin(self, landmarks, own, today):
        return self.spectrum ** today.normal(1, 0.04)

    def _cover(self, scene, landmarks, rng):
        if self.shown:
            light, points = _frame(self.shown, rng)
            view = geometry.fit_similarity(landmarks[:, :2], points[:, :2])
            grey = geometry.sample(light.mean(axis=2), view, SHAPE)
            grey *= scene[80:140, 60:120, :3].mean() / grey[80:140, 60:120].mean()
            printed = grey[..., None] * self.material / self.material[:3].mean()
            scene = np.where(piece_of(self.part, landmarks)[..., None], printed, scene)
        scene = super()._cover(scene, landmarks, rng)
        other = halogen(NM, rng.uniform(2500, 6500)) * (1 - 0.9 * np.exp(-(((NM - 1390) / 60) ** 2)))
        scene = scene * (
            1 + rng.uniform(0, 0.2) * (other / other.mean() * halogen(NM).mean() / halogen(NM) - 1)
        )
        scene = (
            scene
            + rng.normal(0, 3) * np.gradient(scene, NM, axis=2)
            + rng.uniform(0, 0.03) * scene.mean((0, 1))
        )
        return np.float32(scene * rng.lognormal(0, 0.02, len(NM)))


def piece_of(part, landmarks):
    """Where the picture lies: everywhere, over the eyes, or over the eyes, nose and mouth."""
    (rows, cols), eyes = np.indices(SHAPE), eye_centres(landmarks)[:, :2]
    (x, y), gap = eyes.mean(axis=0), np.ptp(eyes[:, 0])
    piece = (np.abs(cols - x) < 1.05 * gap) & (np.abs(rows - y) < 0.4 * gap)
    if part == "worn_print":
        piece |= (
            (np.abs(cols - x) < 0.45 * gap) & (rows > y) & (rows < landmarks[MOUTH_CORNERS[0], 1] + 0.3 * gap)
        )
    return piece | (part == "print")


def main(data, out, seed=0):
    rng = np.random.default_rng(seed)
    skins, materials = nist_skin(data / "spectra", NM), usgs_materials(data / "spectra", NM)[1::2]
    people = sorted((data / "orl").glob("s*"), key=natural_key)
    own_skins = rng.permutation(skins)
    for rank, folder in enumerate(people):
        for part, numbers in ({"stranger": (1, 2, 3)} if rank % 5 == 4 else PARTS).items():
            for number in numbers:
                wearer = rng.choice(range(4, len(people), 5)) if part.startswith("worn") else rank
                camera = MeasuredSimulator(
                    NM,
                    mask=part in ("mask", "worn_eyes"),
                    seed=int(rng.integers(2**31)),
                    spectrum=own_skins[wearer],
                    material=rng.choice(materials),
                    part=part,
                    shown=hsface.read(folder / f"{number}.pgm")
                    if "print" in part or "worn" in part
                    else None,
                )
                cube = camera(hsface.read(people[wearer] / f"{number}.pgm"), folder.name)
                hsface.write(cube, out / part / folder.name / f"{number}.hdr")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:]))
