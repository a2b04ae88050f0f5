"""Gerede: a shared memory for teams of agents."""

from typing import TYPE_CHECKING

__all__ = ["AsyncClient", "Client"]

if TYPE_CHECKING:
    from gerede.client import AsyncClient, Client
else:

    def __getattr__(name: str) -> type:
        # On demand, so that the model and the store can be imported without any networking.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        import gerede.client

        return getattr(gerede.client, name)
