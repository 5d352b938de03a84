"""What has been found out about a network's file. The cache holds statistics, and no face."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from hsface import downloads
from hsface.errors import HsfaceError
from hsface.files import write_atomically


def cache_file(name: str) -> Path:
    return downloads.cache_folder() / "networks" / f"{name}.json"


def remembered(name: str, find: Callable[[], Any]) -> Any:
    """In JSON's types, from the cache or else found now."""
    with suppress(OSError, ValueError):
        return json.loads(cache_file(name).read_bytes())
    text = json.dumps(find(), default=np.ndarray.tolist)
    with suppress(HsfaceError):  # with a read-only cache, each process finds it for itself
        write_atomically(cache_file(name), text.encode(), overwrite=True, renewable=False)
    return json.loads(text)
