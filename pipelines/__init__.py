"""Scheduled retraining: one definition, run locally or on Kubeflow Pipelines."""
