"""Retake the screenshot of the station, from a drawing of nobody's face. It needs Chromium on the PATH.

python docs/make_station_picture.py
"""

import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

import hsface
from hsface.io import write
from hsface.simulation.drawing import sketches
from hsface.simulation.simulator import Simulator

drawings = sketches(16)
enrolled, probe = (
    hsface.Cube(cv2.GaussianBlur(np.mean(half, axis=0), (0, 0), 0.6))
    for half in (drawings[:8:2], drawings[1:8:2])
)

with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
    gallery, capture = Path(scratch, "people.gallery"), Path(scratch, "simulated.npz")
    hsface.Gallery(gallery, settings={"embedder": "none"}).enroll(
        Simulator()(enrolled, "nobody"), "Sam Sketch"
    )
    write(Simulator(mask=True)(probe, "nobody"), capture)
    command = [sys.executable, "-m", "hsface", "serve", gallery, "--port", "0", "--jobs", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as station:
        try:
            link = next(word for line in station.stdout for word in line.split() if word.startswith("http"))
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1100, "height": 1100})
            page.goto(link)
            page.locator("#identify-picker input").first.set_input_files(capture)
            page.get_by_alt_text("Enrolled portrait").wait_for()
            panels = page.locator(".panels").bounding_box()
            clip = {"x": 0, "y": 0, "width": 1100, "height": panels["y"] + panels["height"] + 14}
            screenshot = Image.open(io.BytesIO(page.screenshot(clip=clip, full_page=True)))
        finally:
            station.terminate()
screenshot.save(Path(__file__).with_name("station.png"), optimize=True)
