"""From text to token ids, in ops that an export can hold."""
