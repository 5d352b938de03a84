"""Finds the captures in folders, known layouts and manifests, and says whom each one shows."""
