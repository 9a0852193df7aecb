"""Experiments of many runs, each in a process of its own, and measures of a task's data."""
