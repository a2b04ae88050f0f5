"""SQLite, the selector and the fold runner. It is synchronous, and the simulator uses it as is."""
