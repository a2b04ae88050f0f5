"""Files of rows: reading them as records, and writing answers as them."""
