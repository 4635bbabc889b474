"""From files to batches. Only `records`, `pipeline` and `feature_cache` load heavy libraries."""
