"""The command line with a reader that hangs or crashes on some files, as a decoder may. Workers import it too."""

import ctypes
import os

from hsface.acquisition import sources
from hsface.cli import main
from hsface.io import read


def troublesome_read(path, options):
    if path.stem == "a-hang":
        ctypes.PyDLL(None).sleep(600)  # without letting go of the GIL
    if path.stem == "b-crash":
        os._exit(1)
    return read(path, options)


sources.read = troublesome_read

if __name__ == "__main__":
    main()
