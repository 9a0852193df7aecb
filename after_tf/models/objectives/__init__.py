"""The losses that a training step sums, one a file."""
