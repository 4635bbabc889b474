"""From sets to batches."""
