"""`gerede fuse`: from a table of answers to the best ones, and a report on the sources."""
