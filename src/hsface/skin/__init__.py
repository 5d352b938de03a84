"""Skin: its reflectance, what covers it, and the check that a face is made of it."""
