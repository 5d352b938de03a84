"""HyperFEA + AP-SVM: level the face, keep two spectra for each of 36 regions, and ask a tree of SVMs."""

from hsface.methods.hyperfea.method import HyperFea, mean_and_farthest

__all__ = ["HyperFea", "mean_and_farthest"]
