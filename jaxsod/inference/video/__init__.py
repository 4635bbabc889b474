"""Videos and animations, one frame at a time."""
