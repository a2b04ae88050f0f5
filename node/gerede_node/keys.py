"""The cluster secret, and the keys that are derived from it."""

import hmac
import os
import secrets
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gerede.errors import SetupError

_MIN_LENGTH = 32
# 32 random hexadecimal digits have fewer than this less than once in a million times.
_MIN_DISTINCT = 8


def new_secret() -> str:
    return secrets.token_hex(32)


def keep_secret(path: Path) -> None:
    """Puts a new secret in a private file unless there is one, even if several nodes race to."""
    if path.exists():
        return
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
        draft.write(new_secret() + "\n")
        draft.flush()
        os.fsync(draft.fileno())
        path.hardlink_to(draft.name)


def read_secrets(text: str) -> list[str]:
    """The secrets in a file or variable. There are two only while one replaces the other."""
    found = text.replace(",", " ").split()
    for secret in found:
        # Whoever records a handshake or a token can try guesses offline.
        repeats = secret in (secret + secret)[1:-1]
        if len(secret) < _MIN_LENGTH or len(set(secret)) < _MIN_DISTINCT or repeats:
            raise SetupError(
                f"the cluster secret is too weak: it needs {_MIN_LENGTH} or more random"
                " characters and no spaces; `gerede keygen` makes one"
            )
    return found


def derive(secrets: Sequence[str], cluster: str, purpose: str) -> list[bytes]:
    """A 32-byte key for each secret, good for one purpose in one cluster."""
    context = f"gerede\0{purpose}\0{cluster}".encode()
    return [hmac.digest(secret.encode(), context, "sha256") for secret in secrets]
