"""Finding sets, pairing their files, and what they share. Nothing here imports JAX."""
