"""Gerede: a shared memory for teams of agents."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from os import PathLike

    from gerede.client import AsyncClient, Client
else:

    def __getattr__(name: str) -> type:
        # On demand, so that the model and the store can be imported without any networking.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        import gerede.client

        return getattr(gerede.client, name)


# Without `open`, which `import *` would put in place of Python's own.
__all__ = ["AsyncClient", "Client"]


def open(
    path: "str | PathLike[str]",
    *,
    source: str | None = None,
    space: str | None = None,
    model: "str | PathLike[str] | None" = None,
) -> "Client":
    """A `Client` on the records in a directory, which is made if need be. It needs no node.

    The directory is this client's alone until it is closed. `gerede node --data` can serve it then.
    With `model`, a folder or a name on the Hugging Face Hub, recall finds by meaning too.
    """
    from pathlib import Path

    from gerede.client import Client
    from gerede.embedded import Embedded

    return Client.over(
        Embedded(Path(path).expanduser(), str(model) if model else None), source, space
    )
