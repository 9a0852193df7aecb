"""Models cut normalised text into the pieces of a vocabulary. Their fields are what is saved."""
