"""Evaluating a model that ran elsewhere, by its embeddings or its scores."""
