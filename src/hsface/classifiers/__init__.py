"""Classifiers: arrays in, scores out. People are numbered from zero."""
