"""The console on a network that drops packets: between two nodes, and in the middle of a save."""

import shlex

import pytest
from playwright.sync_api import expect, sync_playwright

from gerede_node.config import Address
from tests.console import flows
from tests.support.namespaces import Network
from tests.support.needs import needs_namespaces, require
from tests.support.nodes import Cluster

pytestmark = needs_namespaces


@pytest.fixture
def network():
    with Network("n1", "n2", "desk") as network:
        yield network


@pytest.fixture
def browser(network, tmp_path):
    command = shlex.join([*network["desk"].prefix, require("chromium")])
    (launcher := tmp_path / "chromium").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    launcher.chmod(0o755)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=launcher, args=["--disable-gpu"])


@pytest.fixture
def pair(network, tmp_path):
    cluster = Cluster(tmp_path, 2)
    shared = ["--secret-file", str(cluster.secret_file), "--auth", "off", "--join", "n1:7710"]
    for node in cluster.nodes:
        host = network[node.name]
        node.api, node.gossip = Address(host.address, 7610), Address(host.address, 7710)
        node.command, node.options = [*host.prefix, *node.command], shared
    with cluster:
        network["desk"].call(cluster.mesh)
        yield cluster


def test_the_main_flows_and_a_save_that_is_cut_short(network, pair, open_tab):
    n1, n2 = pair.apis
    tab = open_tab(n1, expected=["502", "net::ERR_"])
    expect(tab.title).to_have_text("2 nodes, one memory")
    network.partition(["n1"], ["n2"])
    expect(tab.title).to_have_text("1 of 2 nodes answering")
    expect(tab.page.locator(".lede")).to_contain_text("cut off and still taking writes")
    flows.judge_a_claim(tab)
    network["desk"].call(flows.open_a_case, n1)
    flows.judge_the_case(tab)

    tab.go("claims", "saved")
    tab.button("State an opinion").click()
    # The request arrives. Of what comes back, only bare acknowledgements do.
    network.filter(f"ip saddr {network['n1'].address} tcp sport 7610 ip length > 100 drop")
    tab.button("State it").click()
    expect(tab.dialog.get_by_role("alert")).to_contain_text("may or may not be saved")
    assert network["n1"].call(n1.get, "claims", "saved")["opinions"] == 1
    network.heal()
    tab.submit("State it")

    tab.go("cluster", claim="disk-is-full")
    expect(tab.page.locator(".witness .reading strong")).to_have_text(["100%"] * 2)
    network["desk"].call(pair.converge)
    assert network["n2"].call(n2.get, "claims", "saved")["opinions"] == 1
