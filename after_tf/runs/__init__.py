"""Run folders: how they are written, and how they are opened again."""
