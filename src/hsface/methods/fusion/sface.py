"""OpenCV's SFace, the default network: from a folder of models, the hub's cache, or the hub."""

import logging
import os
import threading
from concurrent.futures import Future
from pathlib import Path

from hsface import downloads
from hsface.errors import ModelError

REPOSITORY, FILE = "opencv/face_recognition_sface", "face_recognition_sface_2021dec.onnx"
SHA256 = "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79"
_HUB_SECONDS = 4


def sface_path() -> Path:
    """The file, fetched if need be. The caller checks its checksum."""
    folder = Path(os.environ.get("HSFACE_MODELS") or downloads.cache_folder() / "models")
    if local := next(folder.rglob(FILE), None):
        return local
    from huggingface_hub import try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(REPOSITORY, FILE), str):
        return Path(cached)
    if os.environ.get("HSFACE_MODELS"):
        raise ModelError(f"SFace could not be had: {FILE} is not in HSFACE_MODELS")
    try:
        return _download()
    except Exception as error:  # the hub's client raises those of whichever HTTP library its version uses
        cause = getattr(getattr(error, "response", None), "status_code", None) or type(error).__name__
        raise ModelError(f"SFace could not be had from {REPOSITORY} on the hub ({cause})") from error


def _download() -> Path:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    # A download retries for long, and a name lookup obeys no timeout. So ask first, in a thread that can be left.
    answer: Future[object] = Future()

    def ask() -> None:
        try:
            answer.set_result(get_hf_file_metadata(hf_hub_url(REPOSITORY, FILE), timeout=_HUB_SECONDS))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    answer.result(timeout=_HUB_SECONDS)
    logging.getLogger(__name__).warning("Fetching SFace (once) ...")
    return Path(hf_hub_download(REPOSITORY, FILE))
