"""The forward pass that does arithmetic on real tokens only."""
