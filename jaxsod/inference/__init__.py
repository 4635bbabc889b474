"""From photos to masks and cut-outs."""
