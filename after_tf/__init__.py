"""Adversarial fine-tuning of text classifiers, from labelled text to a SavedModel."""
