"""Lowerings of the ops for a CPU, and the hints that they give to XLA."""
