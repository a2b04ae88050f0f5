"""A few hosts on a private network, made of Linux namespaces.

The hosts hang on a bridge that has a namespace of its own, so nothing here has a route to the
real machine or changes its network. No namespace has a name: each lasts as long as a process that
waits on a pipe from this one, so even a killed test leaves none behind.
"""

import ctypes
import os
import signal
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import permutations, product
from pathlib import Path

_UNSHARE = ["unshare", "--net", "--mount", "--uts"]


class Host:
    """Has its own network, host name and mounts. Files and process ids are the machine's."""

    def __init__(self, name, address=None):
        self.name = name
        self.address = address
        self._holder = subprocess.Popen(
            [*_UNSHARE, "sh", "-c", "echo; exec cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        # Until it speaks, the process may still be in the machine's own namespaces.
        assert self._holder.stdout.readline(), "cannot make namespaces"
        self.pid = self._holder.pid
        self._identity = _namespace_of(self.pid)
        assert self._identity != _namespace_of(os.getpid())

    @property
    def prefix(self):
        """Put before a command to run it here. It keeps its process id, and starts in `/`."""
        return ["nsenter", f"--target={self.pid}", "--net", "--mount", "--uts"]

    def run(self, *command, **options):
        """Returns the output of a command, which must succeed."""
        done = subprocess.run([*self.prefix, *command], capture_output=True, text=True, **options)
        assert done.returncode == 0, f"{self.name}: {command}: {done.stdout}{done.stderr}"
        return done.stdout

    def call(self, function, *arguments, **options):
        """Calls a function in a thread that is on this host's network. It resolves no host's name.

        Sockets that it opens stay on that network, whichever thread uses them later.
        """
        with ThreadPoolExecutor(1, initializer=self.enter) as pool:
            return pool.submit(function, *arguments, **options).result()

    def enter(self):
        """Moves the calling thread, and those it starts, to this host's network for good."""
        with Path(f"/proc/{self.pid}/ns/net").open() as namespace:
            # os.setns came with Python 3.12.
            if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), 0):
                raise OSError(ctypes.get_errno(), "setns")

    def close(self):
        """Ends whatever was started here."""
        for process in Path("/proc").glob("[0-9]*"):
            pid = int(process.name)
            with suppress(OSError):
                if pid != os.getpid() and _namespace_of(pid) == self._identity:
                    os.kill(pid, signal.SIGKILL)
        self._holder.communicate()


def _namespace_of(pid):
    return Path(f"/proc/{pid}/ns/net").readlink()


class Network:
    """Hosts at 10.77.0.1, 10.77.0.2 and so on, which know each other by name. Use in `with`."""

    def __init__(self, *names):
        self.hosts = {}
        self._names = names

    def __enter__(self):
        with ExitStack() as self._stack:
            self._directory = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
            self._switch = self._host("switch")
            self._switch.run("ip", "link", "add", "name", "lan", "up", "type", "bridge")
            for name in self._names:
                self.add(name)
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def __getitem__(self, name):
        return self.hosts[name]

    def add(self, name):
        number = len(self.hosts) + 1
        host = self.hosts[name] = self._host(name, f"10.77.0.{number}")
        table = self._directory / "hosts"
        lines = [f"{it.address} {it.name}\n" for it in self.hosts.values()]
        table.write_text("127.0.0.1 localhost\n" + "".join(lines))
        table.chmod(0o644)
        cable = f"link add name port{number} up master lan type veth peer eth0 netns {host.pid}"
        self._switch.run("ip", *cable.split())
        # An IPv6 address would appear a second or two later, and Chromium would then drop whatever
        # it was loading, as at any change of network.
        setup = f"""
            ip link set lo up
            ip link set eth0 addrgenmode none
            ip address add {host.address}/24 dev eth0
            ip link set eth0 up
            hostname "$1"
            mount --bind "$2" /etc/hosts
        """
        host.run("sh", "-ec", setup, "sh", name, table)
        return host

    def partition(self, *sides):
        """Silently drops all packets between sides, each a list of names. Other hosts reach all."""
        rules = [
            f"ip saddr {self[one].address} ip daddr {self[other].address} drop"
            for here, there in permutations(sides, 2)
            for one, other in product(here, there)
        ]
        self.filter(*rules)

    def heal(self):
        self.filter()

    def filter(self, *rules):
        """Replaces the nftables rules that every packet on the bridge passes through."""
        chain = "\n".join(["type filter hook forward priority 0", *rules])
        script = f"flush ruleset\ntable bridge faults {{\nchain forward {{\n{chain}\n}}\n}}\n"
        self._switch.run("nft", "-f", "-", input=script)

    def _host(self, name, address=None):
        host = Host(name, address)
        self._stack.callback(host.close)
        return host
