"""Which records count, and the one selector that everything derived reads through."""
