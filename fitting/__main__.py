"""Writes every fitted file in src/hsface again.

    python -m fitting DATA NETWORK... [--only STEP...]

DATA is the folder that docs/results.md describes. Give face networks of several kinds, since fusion's weights must
serve any other. The step "occlusion" needs PyTorch.
"""

import argparse
import subprocess
import sys
from pathlib import Path

STEPS = ("occlusion", "texture", "fusion", "skin")  # each of the first three uses the model before it

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("data", type=Path)
parser.add_argument("networks", nargs="+")
parser.add_argument("--only", nargs="+", choices=STEPS, default=STEPS)
arguments = parser.parse_args()
inputs = {"fusion": [arguments.data, *arguments.networks], "skin": [arguments.data / "spectra"]}
for step in (step for step in STEPS if step in arguments.only):
    print(f"Fitting the {step} model", flush=True)
    # In a new process, because hsface reads each model only once.
    subprocess.run([sys.executable, "-m", f"fitting.{step}", *inputs.get(step, [arguments.data])], check=True)
