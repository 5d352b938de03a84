"""Tables 2 and 3 and Figures 6 and 7 of the MNF + HOG + CRC paper."""

from collections import Counter
from dataclasses import replace
from itertools import product
from typing import Any

from hsface import methods
from hsface.acquisition.acquire import AcquiredFace
from hsface.evaluation.protocols import Protocol
from hsface.evaluation.result import Experiment, Result
from hsface.evaluation.run import Bench
from hsface.matching.comparison import Template
from hsface.methods.mnf_hog_crc import MnfHogCrc

_VARIANTS = {
    "MNF10": ("mnf", "pixels"),
    "MNF10 + HOG": ("mnf", "hog"),
    "ALL": ("all", "pixels"),
    "ALL + HOG": ("all", "hog"),
}
_VOTINGS = {"none": "without voting", "partial": "partial voting", "full": "full voting"}
_PLS = "MNF10 + HOG, PLS"  # the paper ran PLS on its own features, in place of CRC
_RIVALS = (
    "spectral-angle",
    "spectral-signature",
    "eigenfaces",
    "gabor-3d",
    _PLS,
    "log-polar-crc",
    "band-fusion-pls",
)
_SETS = ("PolyU-HSFD", "CMU-HSFD")
# Mean and standard deviation in %, on those two sets.
_PAPER = {
    "spectral-angle": ((25.4, 4.4), (38.1, 1.9)),
    "spectral-signature": ((24.6, 3.9), (38.1, 1.9)),
    "eigenfaces": ((76.5, 4.5), (82.6, 4.1)),
    "gabor-3d": ((91.3, 2.1), (91.6, 2.9)),
    _PLS: ((89.2, 3.9), (93.1, 2.5)),
    "log-polar-crc": ((94.6, 2.5), (95.6, 1.7)),
    "band-fusion-pls": ((95.2, 1.6), (99.1, 0.6)),
    "MNF10, without voting": ((88.27, 2.43), (88.27, 2.06)),
    "MNF10, partial voting": ((89.05, 2.53), (95.44, 2.34)),
    "MNF10 + HOG, without voting": ((90.95, 2.51), (92.05, 1.50)),
    "MNF10 + HOG, partial voting": ((94.60, 2.92), (97.77, 1.52)),
    "ALL, without voting": ((88.92, 3.05), (90.94, 1.51)),
    "ALL, partial voting": ((90.00, 3.89), (94.95, 1.57)),
    "ALL + HOG, without voting": ((93.39, 2.79), (97.02, 0.68)),
    "ALL + HOG, partial voting": ((95.40, 2.64), (98.06, 0.79)),
}


class _AllVariants(MnfHogCrc):
    """The four variants' features from one denoised crop."""

    def extract_face(self, acquired: AcquiredFace) -> Template:
        face = self.crop_face(acquired)
        return {name: self.variant(name).describe(face) for name in _VARIANTS}

    def variant(self, name: str, **settings: str) -> MnfHogCrc:
        bands, features = _VARIANTS[name]
        return MnfHogCrc(face=self.face, crop=self.crop).with_settings(
            {"bands": bands, "features": features, **settings}
        )


def reproduce(bench: Bench, layout: str, face: str) -> Experiment:
    bench = _papers_protocol(bench, layout)
    source = _AllVariants(crop="paper").with_settings({"face": face})
    (extracted,) = bench.extract(source)

    def run(variant: str, last: int | None = None, **settings: str) -> Result:
        """With `last`, only so many of the MNF bands are used."""
        own = [
            replace(item, template={"features": item.template[variant][:last]}) if item.template else item
            for item in extracted
        ]
        return bench.score(source.variant(variant, **settings), own, ranks_only=last is not None)

    results = {
        f"{name}, {_VOTINGS[voting]}": run(name, voting=voting)
        for name, voting in product(_VARIANTS, ("none", "partial"))
    }
    table3, papers_own = list(results), results["MNF10 + HOG, partial voting"]
    results[_PLS] = run("MNF10 + HOG", classifier="pls")
    baselines = [methods.create(name, {"face": face}) for name in _RIVALS if name != _PLS]
    results |= {result.method.name: result for result in bench.run_all(baselines)}
    table2 = [*_RIVALS, "ALL + HOG, partial voting"]
    counts = range(1, 1 + next(len(item.template["MNF10"]) for item in extracted if item.template))
    curves = {
        label: [run("MNF10 + HOG", last, voting=voting).rank1[0] for last in counts]
        for voting, label in _VOTINGS.items()
    }

    which = _papers_set(bench, layout, next(item.bands.count for item in extracted if item.bands))

    def row(name: str) -> dict[str, Any]:
        ours = {"method": name, "rank1": results[name].rank1[0], "rank1_std": results[name].rank1[1]}
        if which is None:
            return ours
        mean, spread = _PAPER[name][which]
        return ours | {"paper": mean / 100, "paper_std": spread / 100}

    record = {
        "experiment": "mnf-hog-crc",
        "papers_dataset": None if which is None else _SETS[which],
        "table2": list(map(row, table2)),
        "table3": list(map(row, table3)),
        "voting_curves": curves,
    }
    return Experiment(record, papers_own)


def _papers_protocol(bench: Bench, layout: str) -> Bench:
    """PolyU's first 25 people without its noisiest bands; two captures enrolled, or one as for CMU."""
    captures, options = bench.captures, bench.options
    if layout == "polyu":
        first = list(dict.fromkeys(capture.person for capture in captures))[:25]
        captures = [capture for capture in captures if capture.person in first]
        options = replace(options, bands=options.bands or "7-30")
    train = 2 if layout == "polyu" or min(Counter(capture.person for capture in captures).values()) > 2 else 1
    protocol = Protocol("random", train, bench.protocol.repeats, seed=bench.protocol.seed)
    return replace(bench, captures=captures, options=options, protocol=protocol)


def _papers_set(bench: Bench, layout: str, n_bands: int) -> int | None:
    """Which of `_SETS` this is, by its numbers of people, captures and bands."""
    size = len({capture.person for capture in bench.captures}), len(bench.captures), n_bands
    return 0 if layout == "polyu" and size == (25, 113, 24) else 1 if size == (48, 147, 65) else None
