"""A method that needs no face, and that hangs or crashes on request, as a decoder may on a damaged file."""

import ctypes
import os

import numpy as np

import hsface


class Troublesome(hsface.Method):
    name = "troublesome"

    def extract(self, cube):
        if cube.data.max() == 666:
            ctypes.PyDLL(None).sleep(600)  # without letting go of the GIL
        if cube.data.max() == 777:
            os._exit(1)
        return {"pixels": cube.data.astype(np.float32)}
