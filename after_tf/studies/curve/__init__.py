"""Scores against the number of labels."""
