"""The Python client."""

from gerede.client.asynchronous import AsyncClient
from gerede.client.blocking import Client

__all__ = ["AsyncClient", "Client"]
