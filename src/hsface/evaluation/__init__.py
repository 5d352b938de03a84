"""Protocols, metrics, the papers' experiments, and simulated data to run them on."""
