"""Skin's reflectance, and what follows from it: occluded regions, and the detection of presentation attacks."""
