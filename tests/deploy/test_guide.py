"""Follows "Three hosts" in docs/operations.md, with the commands that it prints."""

import json
import re
import shlex
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path

import pytest

from gerede_node.local import until
from tests.deploy import systemctl
from tests.deploy.machines import ROOT, SYSTEM_PATH, api_of, as_user, provision
from tests.support.namespaces import Network
from tests.support.needs import needs, needs_namespaces

pytestmark = [needs_namespaces, needs("curl")]

NODES = ["n1", "n2", "n3"]


def read_guide():
    """The shell blocks under each heading."""
    page = (ROOT / "docs" / "operations.md").read_text()
    guide = page.partition("\n## Three hosts\n")[2].partition("\n## ")[0]
    parts = (part.partition("\n") for part in guide.split("\n### ")[1:])
    return {title: re.findall(r"```sh\n(.*?)```", text, re.DOTALL) for title, _, text in parts}


def write_script(file, text):
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"#!/bin/sh\n{text}\n")
    file.chmod(0o755)


class Operator:
    """Sits at the workstation, with the guide."""

    def __init__(self, network, home):
        self.network = network
        self.home = home
        self.unread = read_guide()
        logins = []
        for name in [*NODES, "n4"]:
            provision(network[name], home)
            prefix = shlex.join(as_user("$USER", "$USER"))
            command = [sys.executable, "-S", systemctl.__file__, f"{home}/{name}.log", prefix]
            write_script(home / name / "systemctl", f'exec {shlex.join(command)} "$@"')
            shell = [*network[name].prefix, "env", "-i", f"PATH={home / name}:{SYSTEM_PATH}", "sh"]
            logins.append(f'root@{name}) exec {shlex.join(shell)} -c "$2";;')
        write_script(home / "bin" / "ssh", f'case "$1" in {" ".join(logins)} *) exit 255;; esac')
        (home / "state").write_text(f"cd {shlex.quote(str(ROOT))}")

    def follow(self, title):
        """Runs the next block under a heading, in the shell as the block before left it."""
        # `set -e` passes over a failure inside a && chain, so the chains are broken up.
        block = re.sub(r" &&\n", "\n", self.unread[title].pop(0))
        state = '{ umask -p; declare -f; declare -p keys hosts "${!GEREDE_@}"; } > ~/state'
        programs = f"{self.home}/bin:{Path(sys.executable).parent}:{SYSTEM_PATH}"
        script = f". ~/state\ncd {shlex.quote(str(ROOT))}\n{block}\n{state}"
        environment = {"HOME": str(self.home), "PATH": programs}
        self.network["desk"].run("bash", "-eo", "pipefail", "-c", script, env=environment, input="")

    @property
    def token(self):
        return (self.home / "gerede-keys" / "scout.token").read_text().strip()

    def get(self, name, *path):
        return self.network["desk"].call(api_of(self.network[name], self.token).bytes, *path)

    def peers(self, name):
        peers = json.loads(self.get(name, "status"))["peers"]
        return {peer["node"]: peer["state"] for peer in peers}

    def wait_for_one_cluster(self, names):
        def is_whole():
            linked = all(
                list(self.peers(it).values()) == ["alive"] * len(names[1:]) for it in names
            )
            return (
                linked and len({json.loads(self.get(it, "status"))["digest"] for it in names}) == 1
            )

        until(is_whole, f"{names} to be one cluster")

    def life(self, name):
        """Which of its runs a node is up in, or None while it is down."""
        *earlier, latest = (self.home / f"{name}.log").read_text().split(systemctl.STOPPING)
        return len(earlier) if "node_started" in latest else None


class Agents:
    """One on each host, writing to its own node without a pause and without retries."""

    def __init__(self, operator):
        self.token = operator.token
        self.acknowledged = {name: [] for name in NODES}
        self.failures = []
        self._operator = operator
        self._done = threading.Event()

    @contextmanager
    def at_work(self):
        with ThreadPoolExecutor(len(NODES)) as pool:
            agents = [pool.submit(self._work, self._operator.network[name]) for name in NODES]
            try:
                yield
            finally:
                self._done.set()
        for agent in agents:
            agent.result()

    def wait_for_writes(self):
        goals = {name: len(ids) + 3 for name, ids in self.acknowledged.items()}
        until(lambda: all(len(self.acknowledged[it]) >= goals[it] for it in NODES), "more writes")

    def _work(self, host):
        host.enter()
        ids = self.acknowledged[host.name]
        while not self._done.wait(0.02):
            life, vote = self._operator.life(host.name), {"claim": host.name, "vote": True}
            try:
                ids += api_of(host, self.token).write("opinions", vote)
            except (AssertionError, OSError, HTTPException) as error:
                if life is not None and life == self._operator.life(host.name):
                    self.failures.append((host.name, error))


@pytest.fixture
def operator(tmp_path):
    with Network(*NODES, "n4", "desk") as network:
        yield Operator(network, tmp_path)


def assert_no_secret_in_the_process_list(operator):
    secret = (operator.home / "gerede-keys" / "secret").read_text().strip()
    for name in NODES:
        command = operator.network[name].run(
            "sh", "-c", "cat /proc/$(cat /var/lib/units/pid)/cmdline"
        )
        assert "--secret-file" in command
        assert secret not in command


def through_a_partition(operator, agents):
    operator.network.partition(["n1"], ["n2", "n3"])
    until(lambda: set(operator.peers("n1").values()) == {"unreachable"}, "the partition to show")
    agents.wait_for_writes()
    assert operator.get("n1", "claims", "n1") != operator.get("n2", "claims", "n1")
    operator.network.heal()
    until(lambda: set(operator.peers("n1").values()) == {"alive"}, "the partition to heal")


def through_a_rotation(operator, agents):
    old = api_of(operator.network["n1"], agents.token)
    operator.follow("Rotate the secret")
    agents.wait_for_writes()
    agents.token = operator.token
    agents.wait_for_writes()
    operator.follow("Rotate the secret")
    assert operator.network["desk"].call(old.post, "opinions", []).status == 401


@pytest.mark.timeout(400)
def test_the_guide(operator):
    operator.follow("Install")
    operator.follow("Install")
    operator.wait_for_one_cluster(NODES)
    assert (
        operator.network["desk"].call(api_of(operator.network["n1"]).post, "rows", []).status == 401
    )

    assert_no_secret_in_the_process_list(operator)

    agents = Agents(operator)
    with agents.at_work():
        through_a_partition(operator, agents)
        operator.follow("Restart and upgrade")
        through_a_rotation(operator, agents)
        operator.follow("Add a node")
        agents.wait_for_writes()
    assert agents.failures == []
    assert [operator.life(name) for name in NODES] == [4, 4, 4]
    operator.wait_for_one_cluster([*NODES, "n4"])

    operator.follow("Replace a node")
    operator.wait_for_one_cluster([*NODES, "n4"])
    operator.follow("Remove a node")
    operator.wait_for_one_cluster(NODES)

    operator.follow("Back up and restore")
    operator.network.partition(["n2"], ["n1", "n3"])
    operator.follow("Back up and restore")
    # Cut off from its peers, it has these from the backup alone.
    held = {json.loads(line)["id"] for line in operator.get("n2", "export").splitlines()}
    assert held >= {id for ids in agents.acknowledged.values() for id in ids}
    operator.network.heal()
    operator.wait_for_one_cluster(NODES)
    assert len({operator.get(name, "answers", "digest") for name in NODES}) == 1
    assert not any(operator.unread.values())
