"""What training leaves on disk: run folders, their checkpoints, and exported models."""
