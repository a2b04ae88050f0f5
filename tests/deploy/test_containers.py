"""The Compose file and the StatefulSet: their own commands and settings, run as processes."""

import os
import shutil

import yaml

from gerede_node.keys import keep_secret
from gerede_node.local import until
from tests.deploy.machines import DEPLOY, ROOT, Container, api_of
from tests.security.callers import token
from tests.support.namespaces import Network
from tests.support.needs import needs, needs_namespaces
from tests.support.nodes import path

pytestmark = needs_namespaces

VOTE = {"source": "scout", "claim": "db-is-down", "vote": True}


def up(services, containers):
    for container in containers.values():
        container.start()
    for name, container in containers.items():
        form, *check = services[name]["healthcheck"]["test"]
        assert form == "CMD"
        until(lambda: container.succeeds(check), f"{name} to be healthy")  # noqa: B023


def test_compose_gives_three_nodes_that_outlast_a_restart(tmp_path):
    text = (ROOT / "docker-compose.yml").read_text().replace("$$", "$")
    services = yaml.safe_load(text)["services"]
    published = {name: service["ports"] for name, service in services.items()}
    assert published == {f"n{n + 1}": [f"127.0.0.1:{7610 + n}:7610"] for n in range(3)}
    with Network("desk", *services) as network:
        containers = {name: Container(network[name], tmp_path) for name in services}
        for name, container in containers.items():
            assert container.user != "0"
            container.command = services[name]["entrypoint"] + services[name]["command"]
            container.environment |= services[name]["environment"]
            for source, target in (it.split(":") for it in services[name]["volumes"]):
                container.mount(tmp_path / source, target)
        call, (n1, n2, n3) = network["desk"].call, (api_of(network[name]) for name in services)

        up(services, containers)
        call(n1.write, "opinions", VOTE, copies=3, timeout=60)
        peers = {it["node"]: it["api"] for it in call(n1.get, "status")["peers"]}
        assert peers == {"n2": "http://127.0.0.1:7611", "n3": "http://127.0.0.1:7612"}
        # As a published port delivers it, and as another container would send it.
        for host in ("127.0.0.1:7611", "localhost:7611", "n2:7610"):
            headers = {"Host": host, "Gerede-Node": "n3"}
            assert call(n2.request, "PUT", path("faults"), {}, headers).status == 200

        secret = (tmp_path / "secret" / "secret").read_text()
        for container in containers.values():
            container.process.terminate()
        assert [it.process.wait(10) for it in containers.values()] == [0, 0, 0]
        up(services, {"n3": containers["n3"]})
        assert call(n3.get, "claims", "db-is-down")["opinions"] == 1
        assert (tmp_path / "secret" / "secret").read_text() == secret
        assert (tmp_path / "n3" / "records.db").exists()


def start_pod(host, name, pod, secret_file):
    (spec,), scratch = pod["containers"], secret_file.parent
    container, security = Container(host, scratch), pod["securityContext"]
    container.user, container.group = security["runAsUser"], security["runAsGroup"]
    for variable in spec["env"]:
        value = variable.get("value", name).replace("$(GEREDE_NAME)", name)
        container.environment[variable["name"]] = value
    # The kubelet's volumes belong to root and to the pod's group.
    data, secrets = scratch / name, scratch / f"{name}-secrets"
    data.mkdir()
    data.chmod(0o2775)
    secrets.mkdir()
    secret = shutil.copy(secret_file, secrets)
    os.chmod(secret, pod["volumes"][0]["secret"]["defaultMode"])  # noqa: PTH101
    for file in (data, secret):
        os.chown(file, 0, security["fsGroup"])
    mounts = {it["name"]: it["mountPath"] for it in spec["volumeMounts"]}
    container.mount(data, mounts["data"])
    container.mount(secrets, mounts["secret"])
    container.start()
    return container


@needs("curl")
def test_the_stateful_set_gives_three_nodes_that_need_tokens(tmp_path):
    objects = yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text())
    specs = {(it["kind"], it["metadata"]["name"]): it["spec"] for it in objects}
    nodes = specs["StatefulSet", "gerede"]
    assert specs["Service", nodes["serviceName"]]["clusterIP"] == "None"
    pod = nodes["template"]["spec"]
    (spec,) = pod["containers"]
    ports = {it["name"]: it["containerPort"] for it in spec["ports"]}
    names = {f"gerede-{n}.{nodes['serviceName']}": f"gerede-{n}" for n in range(nodes["replicas"])}
    keep_secret(secret_file := tmp_path / "secret")
    with Network(*names) as network:
        pods = [start_pod(network[host], name, pod, secret_file) for host, name in names.items()]
        for it in pods:
            for probe in (spec[f"{kind}Probe"] for kind in ("startup", "liveness", "readiness")):
                get = probe["httpGet"]
                url = f"http://{it.host.address}:{ports[get['port']]}{get['path']}"
                until(lambda: it.succeeds(["curl", "-fso", "/dev/null", url]), url)  # noqa: B023
        host, secret = pods[0].host, secret_file.read_text().strip()
        assert host.call(api_of(host).post, "opinions", VOTE).status == 401
        scout = api_of(host, token(None, "scout", secret=secret))
        host.call(scout.write, "opinions", VOTE, copies=3, timeout=60)
