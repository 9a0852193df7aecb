"""The named tasks, and the sources that they and the corpora download from."""
