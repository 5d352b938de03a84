"""The default method: a face network, texture and skin spectra, over whatever part of the face is visible."""

from hsface.methods.fusion.method import Fusion

__all__ = ["Fusion"]
