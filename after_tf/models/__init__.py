"""The AFTER method: gradient reversal, two heads and their losses."""
