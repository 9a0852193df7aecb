"""The method: the heads, the gradient reversal between them, and what they are trained for."""
