"""Captures and datasets on disk. A format's library is imported when its first file is read."""

from hsface.io.datasets.dataset import Capture, Dataset
from hsface.io.datasets.scanning import scan
from hsface.io.options import ReadOptions
from hsface.io.reading import read
from hsface.io.writing import write

__all__ = ["Capture", "Dataset", "ReadOptions", "read", "scan", "write"]
