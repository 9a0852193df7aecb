"""From text to token ids, in ops that an export can hold."""

TEXT_BYTES = 1_000_000
"""How much of a text is read. Tokenizing takes memory by the byte, whatever `max_length` is."""
