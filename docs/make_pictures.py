"""Redraw the pictures of the docs, none of which shows a real face. Run `hsface demo` first.

python docs/make_pictures.py hsface-demo
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from hsface.face.locate import locate
from hsface.report.regions import draw_regions
from hsface.simulation.drawing import sketches

here, report = Path(__file__).parent, Path(sys.argv[1], "report")

drawing = cv2.GaussianBlur(np.mean(sketches(40), axis=0), (0, 0), 0.8)
landmarks = locate(drawing).landmarks - (20, 36, 0)
regions = draw_regions(np.dstack([0.3 + 0.7 * drawing[36:180, 20:140]] * 3), landmarks, side=720)
Image.fromarray(np.round(255 * regions).astype(np.uint8)).quantize().save(here / "regions.png", optimize=True)

plots = np.hstack([Image.open(report / f"{name}.png").convert("RGB") for name in ("cmc", "roc")])
Image.fromarray(plots).quantize().save(here / "plots.png", optimize=True)
