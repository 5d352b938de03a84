"""What each part of fusion adds, on cubes simulated from a folder of photographs: rank-1 and right matches, %.

It runs without a face network, and with skin_check=False.

python benchmarks/ablation.py ORL
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import hsface

SCENES = {
    "open": [],
    "mask": ["--mask"],
    "mask and glasses": ["--mask", "--glasses"],
    "open, motion 1.5": ["--motion", "1.5"],
}
VARIANTS = {
    "all": {},
    "no registration": {"register": False},
    "no cover detection": {"cover": False},
    "no spectra": {"spectra": False},
}

print("", *VARIANTS, sep=" | ")
for scene, flags in SCENES.items():
    with tempfile.TemporaryDirectory() as scratch:
        simulate = [
            sys.executable,
            "-m",
            "hsface",
            "simulate",
            sys.argv[1],
            scratch,
            "--gallery",
            "2",
            *flags,
        ]
        subprocess.run(simulate, check=True, capture_output=True)
        # Without cover detection a mask would be refused as not skin, which is not what is measured here.
        summaries = [
            hsface.evaluate(
                Path(scratch, "gallery"),
                hsface.Fusion(embedder=None, skin_check=False, **settings),
                probes=Path(scratch, "probe"),
            ).summary
            for settings in VARIANTS.values()
        ]
    print(
        scene,
        *(f"{100 * s['rank1']:.1f} / {100 * s['match_rate']:.1f}" for s in summaries),
        sep=" | ",
        flush=True,
    )
