"""The gossip state machine's asyncio shell: sockets, TLS and timers."""
