"""Distances between a task's texts and other corpora."""
