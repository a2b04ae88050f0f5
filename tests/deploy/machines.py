"""Hosts that can be installed on, and containers without an engine."""

import json
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

from tests.support.nodes import Api

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"

_OVERLAYS = """
    hosts=$(cat /etc/hosts)
    mount -t tmpfs tmpfs "$1"
    for directory in /etc /opt /var/lib; do
        mkdir -p "$1/upper$directory" "$1/work$directory"
        layers="lowerdir=$directory,upperdir=$1/upper$directory,workdir=$1/work$directory"
        mount -t overlay overlay -o "$layers" $directory
    done
    echo "$hosts" > /etc/hosts
    rm -rf /opt/gerede /etc/gerede /var/lib/gerede
    ln -s "$2" /opt/gerede
"""


def provision(host, scratch):
    """Gives a host its own /etc, /opt and /var/lib, with this installation at /opt/gerede."""
    host.run("sh", "-ec", _OVERLAYS, "sh", tempfile.mkdtemp(dir=scratch), sys.prefix)


def as_user(user, group):
    """A prefix for a command. It may still read anything: Python may be in root's home."""
    reading = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    return ["setpriv", f"--reuid={user}", f"--regid={group}", "--clear-groups", *reading]


def api_of(host, token=None):
    """For use from a thread on the network."""
    return Api(SimpleNamespace(name=host.name, api=(host.address, 7610)), token)


class Container:
    """What the last stage of the Dockerfile sets up, on a host."""

    def __init__(self, host, scratch):
        self.host = host
        self._log = scratch / f"{host.name}.log"
        stage = (DEPLOY / "Dockerfile").read_text().replace("\\\n", "").rpartition("\nFROM ")[2]
        image = dict(re.findall(r"^([A-Z]+) (.*)", stage, re.MULTILINE))
        settings = shlex.split(image["ENV"].replace("$PATH", SYSTEM_PATH))
        self.environment = dict(setting.split("=", 1) for setting in settings)
        self.user, self.group = image["USER"].split(":")
        self.command = json.loads(image["ENTRYPOINT"]) + json.loads(image["CMD"])
        provision(host, scratch)
        host.run("sh", "-ec", image["RUN"])

    def mount(self, source, target):
        if not source.exists():
            self.host.run("cp", "-a", target, source)
        self.host.run("mount", "--bind", source, target)

    def start(self):
        with self._log.open("ab") as log:
            self.process = self._popen(self.command, stderr=log)

    def succeeds(self, command):
        assert self.process.poll() is None, self._log.read_text()
        return self._popen(command, stderr=subprocess.DEVNULL).wait() == 0

    def _popen(self, command, **options):
        prefix = [*self.host.prefix, *as_user(self.user, self.group)]
        return subprocess.Popen([*prefix, *command], env=self.environment, **options)
