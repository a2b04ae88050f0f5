"""What surrounds a node on Linux: its disk, its memory, its log and its host."""

import json
import os
import re
import resource
import socket
import subprocess
import sys
from base64 import b64encode
from contextlib import contextmanager, suppress
from pathlib import Path

from gerede_node.config import Address
from tests.support.nodes import Api, Cluster

MIB = 1 << 20


class Disk:
    """A small file system at `path`, for use in `with`."""

    def __init__(self, path, size_mib):
        self.path = path
        self._size_mib = size_mib
        self._filler = path / "filler"

    def __enter__(self):
        self.path.mkdir()
        options = f"size={self._size_mib}m,mode=700"
        subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", self.path], check=True)
        return self

    def __exit__(self, *_):
        # Lazily, as a node may still have files open.
        subprocess.run(["umount", "--lazy", self.path], check=True)

    def fill(self):
        with self._filler.open("ab", buffering=0) as file, suppress(OSError):
            while os.statvfs(self.path).f_bavail:
                file.write(bytes(MIB))

    def free(self):
        self._filler.unlink(missing_ok=True)


def memory_mib(node, field="VmHWM"):
    """By default, the most that the node has ever had resident."""
    status = Path(f"/proc/{node.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+) kB", status)[1]) / 1024


def cap_memory(node, size_mib):
    """From now on, an allocation that would take the node past this size fails."""
    resource.prlimit(node.process.pid, resource.RLIMIT_DATA, (size_mib * MIB, size_mib * MIB))


def logged(node, event):
    """The entries for one event in the log of the node's latest run."""
    lines = node.log.read_text().split("\n")[:-1]
    return [json.loads(line) for line in lines if f'"event": "{event}"' in line]


def metric(api, name):
    text = api.request("GET", "/metrics").body.decode()
    return float(re.search(rf"^gerede_{re.escape(name)} (\S+)$", text, re.MULTILINE)[1])


@contextmanager
def unread(node, target, method="GET", body=b"", length=None):
    """Sends a request, and yields its socket with the reply not yet read."""
    head = (
        f"{method} {target} HTTP/1.1\r\nHost: {node.api}\r\nContent-Type: application/json\r\n"
        f"Content-Length: {length or len(body)}\r\n\r\n"
    )
    with socket.create_connection(node.api, timeout=60) as connection:
        connection.sendall(head.encode() + body)
        yield connection


class HostedApi(Api):
    def __init__(self, node, host):
        super().__init__(node)
        self._host = host

    def request(self, *arguments, **options):
        return self._host.call(super().request, *arguments, **options)


class HostedCluster(Cluster):
    """Nodes on the hosts of a `Network`. Each advertises its own name as its address."""

    def __init__(self, directory, hosts):
        super().__init__(directory, len(hosts))
        self._hosts = {}
        for node, host in zip(self.nodes, hosts, strict=True):
            node.gossip = Address("0.0.0.0", 7710)
            node.options = ["--secret-file", str(self.secret_file), "--join", "n1:7710"]
            node.options += ["--advertise", f"{node.name}:7710"]
            self.move(node, host)

    def move(self, node, host):
        """Takes effect at the node's next start."""
        self._hosts[node.name] = host
        node.command = [*host.prefix, sys.executable, "-m", "gerede_node"]

    @property
    def apis(self):
        return [HostedApi(node, self._hosts[node.name]) for node in self.nodes]


def files_with(directory, *needles):
    """The names of the files that hold any of these, in any case, or as hex, base64 or UTF-16."""
    forms = set()
    for needle in needles:
        plain = needle.encode()
        forms |= {plain, plain.hex().encode(), needle.encode("utf-16-le")}
        forms |= {b64encode(b"x" * shift + plain)[4:-4] for shift in range(3)}
    found = set()
    for file in directory.rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):
            content = file.read_bytes().lower()
            found |= {file.name for it in forms if it.lower() in content}
    return found
