"""The web console: its files are in `static`, and `sample` gives it something to show."""
