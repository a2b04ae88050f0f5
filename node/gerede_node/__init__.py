"""The daemon: everything that touches asyncio, sockets or a terminal."""
