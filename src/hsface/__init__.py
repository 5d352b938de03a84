"""Face recognition from hyperspectral cubes."""

import lazy_loader

__version__ = "0.5.0"

# The names in __init__.pyi are imported on first use, so that the command line's help loads no numerical library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
