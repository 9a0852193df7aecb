"""Metrics, their intervals and calibration, computed from predictions."""
