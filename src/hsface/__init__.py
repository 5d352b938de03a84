"""Face recognition from hyperspectral cubes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hsface.cube import Cube as Cube
    from hsface.errors import HsfaceError as HsfaceError
    from hsface.io import read as read
    from hsface.io import write as write

__version__ = "0.1.0"

# Imported on first use, so that `hsface --help` loads no numerical library.
_HOMES = {
    "Cube": "cube",
    "HsfaceError": "errors",
    "read": "io",
    "write": "io",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hsface' has no attribute {name!r}")
    return getattr(import_module(f"hsface.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
