"""Devices and workers, and how a batch is shared between them."""
