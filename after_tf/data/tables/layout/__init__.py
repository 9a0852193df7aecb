"""Finds how a table is laid out: its sheet, separator, quoting and header."""
