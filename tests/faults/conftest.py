import sys

# These tests watch and cap a node's memory in ways that only Linux has.
collect_ignore_glob = [] if sys.platform == "linux" else ["*"]
