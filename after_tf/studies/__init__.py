"""Experiments of many runs, each in a process of its own."""
