"""Every option of a run, declared once, and the recipes that fill in those left out."""
