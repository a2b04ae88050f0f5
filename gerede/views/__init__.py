"""What is derived from the records. All of it can be thrown away and made again."""
