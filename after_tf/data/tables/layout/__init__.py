"""Finds how a table is laid out: its separator, its quoting and its header."""
