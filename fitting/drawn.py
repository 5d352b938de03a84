"""Random occlusions, fringes, beards and shadows, drawn on a grey photograph of a face; and random shapes."""

import cv2
import numpy as np

from hsface.face.landmarks import (
    CHIN,
    FACE_SIDES,
    MOUTH_CORNERS,
    NOSE_BASE,
    NOSE_BRIDGE,
    NOSE_TIP,
    eye_centres,
)

TURN = np.linspace(0, 2 * np.pi, 40)


class Canvas:
    """Places are in eye distances from between the eyes, along and across the line through them.

    `pattern` is any grey picture, which cloth may be printed with.
    """

    def __init__(self, grey, landmarks, rng, pattern):
        self.grey, self.rng = grey.astype(np.float32), rng
        self.pattern = cv2.resize(pattern, grey.shape[::-1])
        left, right = eye_centres(landmarks)[:, :2] @ (1, 1j)
        self.origin, self.step = (left + right) / 2, right - left
        self.points = (landmarks[:, :2] @ (1, 1j) - self.origin) / self.step
        rows, cols = np.indices(grey.shape)
        self.places = (cols + 1j * rows - self.origin) / self.step
        self.skin = float(np.percentile(grey[np.abs(self.places - 0.3j) < 0.7], 60))

    def stencil(self, outline, line_width=None, softness=0.015):
        pixels = self.origin + self.step * np.asarray(outline)
        corners = [np.int32(16 * np.column_stack([pixels.real, pixels.imag]))]
        plane = np.zeros(self.grey.shape, np.uint8)
        if line_width:
            cv2.polylines(plane, corners, False, 255, max(round(line_width * abs(self.step)), 1), shift=4)
        else:
            cv2.fillPoly(plane, corners, 255, shift=4)
        return cv2.GaussianBlur(plane / np.float32(255), (0, 0), max(softness * abs(self.step), 0.4))

    def lay(self, stencil, value):
        self.grey = np.float32(self.grey + stencil * (value - self.grey))

    def grain(self, across, down):
        """Noise with a spread of one, and features of this size."""
        sizes = [max(size * abs(self.step), 0.4) for size in (across, down)]
        noise = self.rng.standard_normal(self.grey.shape, np.float32)
        noise = cv2.GaussianBlur(noise, (0, 0), sigmaX=sizes[0], sigmaY=sizes[1])
        return noise / noise.std()

    def cloth(self):
        """Plain, folded, mottled, striped, checked or printed, and of any brightness."""
        uniform = self.rng.uniform
        shade = uniform(0, 0.2) * self.grain(0.25, uniform(0.02, 0.1)) + uniform(-0.3, 0.3) * self.places.real
        if uniform() < 0.35:
            shade += uniform(0.1, 0.5) * np.tanh(2 * self.grain(*[uniform(0.01, 0.08)] * 2))
        if uniform() < 0.25:
            shade += uniform(0.15, 0.5) * (self.pattern - self.pattern.mean()) / (self.pattern.std() + 0.01)
        for _ in range(self.rng.choice(3, p=(0.65, 0.2, 0.15))):
            phase = (self.places * np.exp(1j * uniform(0, np.pi))).real * uniform(8, 35)
            shade += uniform(0.1, 0.4) * np.tanh(3 * np.sin(phase + self.grain(0.25, 0.25)))
        return self.rng.choice([uniform(0.03, 0.3), uniform(0.1, 1), self.skin]) * np.exp(shade)

    def mask(self):
        left, right = self.points[list(FACE_SIDES)] + 1j * self.rng.uniform(0, 0.45)
        bridge, tip, chin = self.points[[NOSE_BRIDGE, NOSE_TIP, CHIN]]
        top = bridge + self.rng.uniform(0.2, 0.9) * (tip - bridge)
        outline = [left - 0.05, top, right + 0.05, right.real + 1.25j, chin + 0.5 + 0.1j, chin - 0.5 + 0.1j]
        self.lay(self.stencil([*outline, left.real + 1.25j]), self.cloth())

    def scarf(self):
        """Its edge lies anywhere from the middle of the nose to the upper lip."""
        uniform, across = self.rng.uniform, np.linspace(-1.4, 1.4, 12)
        edge = self.points[NOSE_BASE].imag + uniform(-0.35, 0.14) + uniform(-0.2, 0.2) * across**2
        edge += uniform(-0.1, 0.1) * across + self.rng.normal(0, 0.02, len(across))
        self.lay(self.stencil([*(across + 1j * edge), 1.6 + 3j, -1.6 + 3j]), self.cloth())

    def glasses(self, dark):
        """Dark lenses may mirror lamps or a scene. Clear ones may have glints too, and heavy frames."""
        uniform = self.rng.uniform
        roundness, width, height = uniform(0.5, 1), uniform(0.34, 0.49), uniform(0.22, 0.4)
        rim = width * np.sign(np.cos(TURN)) * np.abs(np.cos(TURN)) ** roundness
        rim = rim + 1j * height * np.sign(np.sin(TURN)) * np.abs(np.sin(TURN)) ** roundness
        centres = np.array([-0.52, 0.52]) + uniform(-0.05, 0.05) + 1j * uniform(0, 0.13)
        lenses = self.stencil(centres[0] + rim) + self.stencil(centres[1] + rim)
        if dark:
            self.lay(lenses, self.grey * uniform(0, 0.5) ** 2 + self.skin * uniform(0, 0.55) ** 2)
            if uniform() < 0.3:
                self.lay(lenses * np.clip(self.grain(0.08, 0.08), 0, 1) * uniform(0.1, 0.6), self.skin)
        for _ in range(self.rng.choice(4, p=(0.35, 0.25, 0.25, 0.15) if dark else (0.7, 0.2, 0.1, 0))):
            place = uniform(-0.8, 0.8) * width + 1j * uniform(-0.8, 0.6) * height
            size = uniform(0.03, 0.14 if dark else 0.08)
            for centre in centres[self.rng.random(2) < 0.85]:
                glint = self.stencil(centre + place + size * np.exp(1j * TURN), softness=uniform(0.01, 0.04))
                self.lay(lenses * glint, uniform(0.6, 1.2))
        lines = [centres[0] + rim, centres[1] + rim, centres + np.array([width, -width]) - 0.1j]
        for centre, side, ear in zip(centres, (-1, 1), self.points[list(FACE_SIDES)], strict=True):
            lines.append([centre + side * width - 0.1j, ear.real - 0.1j])
        thickness, shade = uniform(0.02, 0.09), uniform(0, 0.15) if uniform() < 0.8 else uniform(0.3, 1)
        for line in lines:
            self.lay(self.stencil(line, thickness), shade)

    def fringe(self):
        """Dark hair or a hat, down to the brows or the eyelids."""
        strands = self.grain(0.02, 0.3) * self.rng.choice([0, 1])
        above = self.rng.uniform(-0.45, -0.08) + 0.06 * strands - self.places.imag
        stencil = np.clip(20 * above, 0, 1) * (np.abs(self.places + 0.4j) < 1.35)
        self.lay(stencil, self.rng.uniform(0.02, 0.2) * np.exp(0.3 * strands))

    def beard(self):
        left, right = self.points[list(FACE_SIDES)] + 0.3j
        nose, chin = self.points[[NOSE_BASE, CHIN]]
        outline = [left, nose - 0.55 + 0.15j, nose + 0.05j, nose + 0.55 + 0.15j, right, right.real + 1.3j]
        hair = self.stencil([*outline, chin + 0.4 + 0.1j, chin - 0.4 + 0.1j, left.real + 1.3j], softness=0.06)
        mouth = self.points[list(MOUTH_CORNERS)].mean() + 0.06j
        hair *= 1 - self.stencil(mouth + 0.4 * np.cos(TURN) + 0.15j * np.sin(TURN), softness=0.03)
        self.lay(hair, self.grey * self.rng.uniform(0.2, 0.6) * np.exp(0.2 * self.grain(0.01, 0.02)))

    def shadow(self):
        """From one side, or in the eye sockets."""
        uniform = self.rng.uniform
        if uniform() < 0.7:
            across = (self.places * np.exp(1j * uniform(-0.4, 0.4))).real + uniform(-0.2, 0.2)
            stencil = (1 + np.tanh(self.rng.choice([-1, 1]) * across / uniform(0.08, 0.6))) / 2
            self.lay(stencil, self.grey * uniform(0.08, 0.6))
        else:
            sockets = np.exp(
                -(((np.abs(self.places.real) - 0.5) / 0.4) ** 2) - (self.places.imag / 0.25) ** 2
            )
            self.lay(sockets, self.grey * uniform(0.35, 0.7))

    def distort(self):
        """This comes last, since it moves the landmarks."""
        narrower = self.rng.uniform(0.45, 0.8)
        across, down = (narrower, 1) if self.rng.random() < 0.6 else (1, narrower)
        self.grey = cv2.resize(self.grey, None, fx=across, fy=down, interpolation=cv2.INTER_AREA)


def shapes(rng, side=160):
    """A grey picture of random patches, lines and letters, sharp or soft."""
    picture = np.full((side, side), rng.integers(256), np.uint8)
    for _ in range(rng.integers(1, 12)):
        shade, points = int(rng.integers(256)), rng.integers(-side // 4, side * 5 // 4, (4, 2), np.int32)
        place, kind = rng.integers(0, side, 2).tolist(), rng.integers(4)
        if kind == 0:
            cv2.fillPoly(picture, [points], shade)
        elif kind == 1:
            cv2.polylines(picture, [points], False, shade, int(rng.integers(1, 9)))
        elif kind == 2:
            axes = np.exp(rng.uniform(1, 4.5) + rng.normal(0, 0.4, 2)).astype(int).tolist()
            cv2.ellipse(picture, place, axes, rng.uniform(0, 180), 0, 360, shade, cv2.FILLED)
        else:
            letters = "".join(map(chr, rng.integers(48, 123, 8)))
            cv2.putText(picture, letters, (place[0] - side // 2, place[1]), 0, rng.uniform(0.4, 3), shade, 3)
    soft = cv2.GaussianBlur(picture / np.float32(255), (0, 0), np.exp(rng.uniform(-0.7, 1.8)))
    return np.clip(soft + rng.uniform(0, 0.03) * rng.standard_normal(soft.shape, np.float32), 0, 1)
