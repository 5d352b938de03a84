"""OpenCV's SFace, the default network: from a folder of models, a cache, or the hub."""

import logging
import os
from pathlib import Path

from hsface import downloads
from hsface.errors import ModelError

REPOSITORY, FILE = "opencv/face_recognition_sface", "face_recognition_sface_2021dec.onnx"
SHA256 = "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79"


def sface_path() -> Path:
    """The file with the right checksum. One that is missing or damaged is fetched."""
    offline, own = os.environ.get("HSFACE_MODELS"), downloads.cache_folder() / "models" / FILE
    for path in [*(Path(offline).rglob(FILE) if offline else ()), own]:
        if downloads.has_sha256(path, SHA256):
            return path
    from huggingface_hub import constants, hf_hub_url, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(REPOSITORY, FILE), str) and downloads.has_sha256(
        Path(cached), SHA256
    ):
        return Path(cached)
    if offline:
        raise ModelError(f"SFace could not be had: {FILE} is missing or damaged in HSFACE_MODELS")
    if constants.HF_HUB_OFFLINE:
        raise ModelError("SFace could not be had, since HF_HUB_OFFLINE is set")
    with downloads.fetching():
        if not downloads.has_sha256(own, SHA256):  # another process may have been at it
            # Not through the hub's client, which makes requests of its own and sends the user's token.
            try:
                downloads.store(own, downloads.download(hf_hub_url(REPOSITORY, FILE), SHA256))
            except ModelError as error:
                raise ModelError(f"SFace could not be had from {REPOSITORY} on the hub ({error})") from error
            logging.getLogger(__name__).warning("Fetched SFace (once)")
    return own
