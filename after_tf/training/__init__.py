"""The one trainer: its step, optimiser, schedule, checkpoints and strategies."""
