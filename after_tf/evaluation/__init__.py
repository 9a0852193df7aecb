"""Metrics, computed from predictions."""
