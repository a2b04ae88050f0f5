"""The Python client."""

from gerede.client.blocking import Client

__all__ = ["Client"]
