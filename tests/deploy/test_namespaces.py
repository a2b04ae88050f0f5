"""The tests of partitions are worth only as much as their network."""

import signal
import socket
import subprocess

import pytest

from tests.support.namespaces import Network
from tests.support.needs import needs_namespaces

pytestmark = needs_namespaces


def test_a_partition_cuts_only_its_sides_until_it_heals():
    with Network("a", "b", "c") as network:
        address = (network["a"].address, 80)

        def dial(name, timeout_s=30):
            network[name].call(socket.create_connection, address, timeout_s).close()

        with network["a"].call(socket.create_server, address):
            dial("b")
            network.partition(["a"], ["b"])
            dial("c")
            with pytest.raises(TimeoutError):
                dial("b", 0.3)
            network.heal()
            dial("b")


def test_hosts_know_each_other_and_their_processes_end_with_them():
    with Network("a", "b") as network:
        assert network["a"].run("getent", "hosts", "b").split() == [network["b"].address, "b"]
        command = [*network["b"].prefix, "sh", "-c", "hostname; exec sleep 600"]
        sleeper = subprocess.Popen(command, stdout=subprocess.PIPE)
        assert sleeper.stdout.readline() == b"b\n"
    sleeper.communicate(timeout=30)
    assert sleeper.returncode == -signal.SIGKILL
