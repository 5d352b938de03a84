"""How often measured skin is called covered or not skin, in each group of the International Skin Spectra Archive.

    python benchmarks/skin.py issa_skin.csv      (columns: person, group, site, 400, 410, ... 700)

Each person's measured forehead, cheek and chin are painted on a sample face, which is then lit, moved and made
noisy: simulated cubes of real spectra. The gallery holds twenty other people of all groups.
"""

import csv
import sys
from collections import defaultdict

import numpy as np
from common import photograph

import hsface
from hsface.downloads import sample_faces
from hsface.errors import NotSkinError
from hsface.simulation.simulator import Simulator
from hsface.workers import Workers

SITES = ("forehead", "cheek", "chin")
FACES = sorted(path.name for path in sample_faces().iterdir())


def extract(job):
    number, spectra = job

    class Measured(Simulator):
        def skin(self, landmarks, own, today):
            rows = np.arange(220)
            shares = [np.interp(rows, landmarks[[151, 1, 200], 1], site) for site in np.eye(3)]
            return (np.transpose(shares) @ spectra)[:, None]

    cube = Measured(seed=number)(photograph(FACES[number % len(FACES)], 1 + number % 10), "anyone")
    return hsface.Fusion().extract(cube)


people = defaultdict(dict)
with open(sys.argv[1], newline="") as file:  # noqa: PTH123
    for person, group, site, *values in list(csv.reader(file))[1:]:
        people[group, person][site] = np.array(values, float)
# Where a site was not measured, the cheek stands in.
faces = [
    (group, [own.get(site, own["cheek"]) for site in SITES])
    for (group, _), own in people.items()
    if "cheek" in own
]
faces = [faces[index] for index in np.random.default_rng(0).permutation(len(faces))]
templates = list(Workers().map(extract, list(enumerate(spectra for _, spectra in faces))))
_, matcher = hsface.Fusion().fit_matcher(templates[:20], range(20))

outcomes = defaultdict(list)
for (group, _), template in zip(faces[20:], templates[20:], strict=True):
    try:
        refused = not matcher(template)
    except NotSkinError:
        refused = True
    outcomes[group].append((1 - template["visible"], refused))
print("group | people | area called covered, % | not_skin, %")
for group, rows in sorted(outcomes.items()):
    print(group, len(rows), *(f"{100 * mean:.2f}" for mean in np.mean(rows, axis=0)), sep=" | ")
