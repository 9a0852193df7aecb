"""`serve`: TF Serving's REST routes, for a laptop or a small host."""
