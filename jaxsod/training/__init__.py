"""Losses, optimisers, the step and the loop."""
