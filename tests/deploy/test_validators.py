"""Each file passes its own validator, and the docs and rules name what a node really has."""

import re
import shutil
import subprocess

import yaml

from gerede_node.cli.node import node
from tests.deploy.machines import DEPLOY, ROOT, provision
from tests.support.namespaces import Network
from tests.support.needs import needs, needs_namespaces

PAGE = ROOT / "docs" / "operations.md"


def check(*command):
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stdout + done.stderr


def names_in(file, pattern):
    return set(re.findall(pattern, file.read_text()))


@needs("docker-compose")
def test_compose():
    check("docker-compose", "config", "--quiet")


@needs("hadolint")
def test_the_dockerfile():
    check("hadolint", DEPLOY / "Dockerfile")


@needs("kubernetes-validate")
def test_kubernetes():
    check("kubernetes-validate", "--strict", DEPLOY / "kubernetes.yaml")


@needs("systemd-analyze")
@needs_namespaces
def test_the_unit_is_valid_and_hardened(tmp_path):
    unit = DEPLOY / "gerede.service"
    with Network("host") as network:
        provision(network["host"], tmp_path)
        # A misspelt setting gets only a warning.
        assert network["host"].run("sh", "-c", 'systemd-analyze verify "$0" 2>&1', unit) == ""
    check("systemd-analyze", "security", "--offline=true", "--threshold=15", unit)


@needs("promtool")
def test_alerts_fire_when_they_should():
    check("promtool", "test", "rules", DEPLOY / "alerts.test.yml")
    tested = names_in(DEPLOY / "alerts.test.yml", r"alertname: (\w+)")
    assert names_in(DEPLOY / "alerts.yml", r"alert: (\w+)") == tested


@needs("promtool")
def test_the_scrape_job_in_the_docs(tmp_path):
    (config,) = names_in(PAGE, r"(?s)```yaml\n(.*?)```")
    (tmp_path / "prometheus.yml").write_text(config)
    (
        tmp_path / yaml.safe_load(config)["scrape_configs"][0]["authorization"]["credentials_file"]
    ).touch()
    shutil.copy(DEPLOY / "alerts.yml", tmp_path)
    check("promtool", "check", "config", tmp_path / "prometheus.yml")


def test_the_docs_and_the_alerts_name_real_metrics(api):
    text = api.request("GET", "/metrics").body.decode()
    served = set(re.findall(r"# TYPE (gerede_\w+)(?<!_created) ", text))
    assert names_in(PAGE, r"`(gerede_\w+)`") == served
    assert names_in(DEPLOY / "alerts.yml", r"(gerede_\w+?)(?:_count|_bucket)?\b") <= served


def test_the_docs_list_every_option_of_a_node():
    assert {it.opts[0] for it in node.params} <= names_in(PAGE, r"`(--[\w-]+)`")
