"""Scoring a model, folders of maps, or arrays. Only `models` imports JAX."""
