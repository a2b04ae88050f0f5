import os
from contextlib import suppress


def drained(screen):
    """All that a pseudo-terminal has shown, once its other end is closed."""
    shown = b""
    # Reading past the end of a terminal is an error.
    with os.fdopen(screen, "rb", 0) as output, suppress(OSError):
        while piece := output.read(4096):
            shown += piece
    return shown
