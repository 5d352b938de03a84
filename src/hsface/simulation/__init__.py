"""Simulated cubes, from photographs and a model of skin and camera."""
