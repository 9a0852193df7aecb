"""Labelled tasks, auxiliary corpora, file readers and training batches."""
