"""Frozen vectors for the words of a text: static ones, and those of language models."""
