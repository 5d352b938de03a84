"""Tells a JPEG that lacks only its end marker from one that has lost pixels."""

import io
import re

from PIL import Image

_END_MARKER = b"\xff\xd9"
_PROGRESSIVE_FRAME = b"\xff\xc2"
_START_OF_SCAN = b"\xff\xda"
_RESTART_MARKER = re.compile(rb"\xff[\xd0-\xd7]")
# Longer than the decoder reads ahead, and free of 0xFF, which starts a marker.
_PADDINGS = (b"\x00" * 32, b"\x5a\xc3" * 16, b"\xa7\x3c" * 16)
_COEFFICIENTS = 64  # in a block of 8 x 8


def decode_without_end_marker(content: bytes) -> Image.Image | None:
    """The image, or None if pixels are missing. None are if it decodes the same whatever bytes are appended."""
    content = content.removesuffix(_END_MARKER[:1])
    with Image.open(io.BytesIO(content), formats=["JPEG"]) as image:
        is_progressive, n_components = "progressive" in image.info, len(image.getbands())
    if is_progressive and _finished_coefficients(content) < _COEFFICIENTS * n_components:
        return None
    if is_progressive and _RESTART_MARKER.search(content.rpartition(_PROGRESSIVE_FRAME)[2]):
        return None  # a cut between two restart intervals would go unnoticed
    # Only a progressive decoder needs the marker. Given it, any decoder fills missing blocks with grey.
    ending = _END_MARKER if is_progressive else b""
    images = [Image.open(io.BytesIO(content + padding + ending), formats=["JPEG"]) for padding in _PADDINGS]
    try:
        return images[0] if len({image.tobytes() for image in images}) == 1 else None
    except OSError:
        return None


def _finished_coefficients(content: bytes) -> int:
    """How many coefficients, over all components, the scans of a progressive JPEG take to their last bit."""
    frame = content.rpartition(_PROGRESSIVE_FRAME)[2]
    finished = 0
    for marker in re.finditer(_START_OF_SCAN, frame):
        length = int.from_bytes(frame[marker.end() : marker.end() + 2])
        scan = frame[marker.end() : marker.end() + length]
        if len(scan) == length >= 8:
            n_components, (first, last, bits) = scan[2], scan[-3:]
            finished += n_components * (last - first + 1) if bits & 0x0F == 0 else 0
    return finished
