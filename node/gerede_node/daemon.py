"""Wires a node to its API, runs both, and stops them in order."""

import asyncio
import gc
import os
import resource
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack

import structlog
import uvloop

from gerede.errors import SetupError
from gerede_node.api.server import Server
from gerede_node.config import Config
from gerede_node.node import Node

# So many spaces can wait for the disk at once.
_DISK_THREADS = 4

log = structlog.get_logger()


def run(config: Config) -> None:
    """Returns on SIGTERM or SIGINT. If a background loop dies, the node stops with its error."""
    os.umask(0o077)
    # Each waiting agent holds a socket, and the usual soft limit is 1,024.
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65_536) if most > 0 else 10_240, most))
    # Requests make many objects and almost no cycles. At its default rate the collector spends
    # its time walking the caches, and nothing is served while it walks many young objects.
    gc.freeze()
    gc.set_threshold(20_000, 1, 1000)
    structlog.contextvars.bind_contextvars(node=config.name)
    try:
        uvloop.run(_serve(config))
    except ExceptionGroup as group:
        raise group.exceptions[0] from None


async def _serve(config: Config) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    # What is entered last ends first: requests, then peers, then the writer, then the files.
    async with AsyncExitStack() as stack:
        files = stack.enter_context(ExitStack())
        disk = stack.enter_context(ThreadPoolExecutor(_DISK_THREADS, "disk"))
        tasks = await stack.enter_async_context(asyncio.TaskGroup())
        node = Node(config, tasks, disk)
        files.callback(node.host.close)
        stack.callback(node.stop)
        server = Server(node)
        try:
            if config.secrets:
                await node.network.listen(server.visitor)
                stack.callback(tasks.create_task(node.network.run()).cancel)
            server.listen()
        except OSError as error:
            raise SetupError(f"cannot listen: {error.strerror or error}") from None
        node.host.start()
        stack.push_async_callback(server.close)
        records = node.host.default.status().records
        log.info("node_started", api=config.api_url, tokens=config.needs_token, records=records)
        await stop.wait()
    log.info("node_stopped")
