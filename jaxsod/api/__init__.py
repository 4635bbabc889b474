"""Whole jobs. The commands and the top-level Python functions are thin callers of these."""
