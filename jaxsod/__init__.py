"""Salient object detection in JAX."""
