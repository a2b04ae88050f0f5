"""The replicated state: immutable records, their ids, and the blocks they travel in."""
