"""Callers with tokens, and requests that stay open."""

import http.client
import time
from contextlib import closing, contextmanager

from gerede.records.roles import Caller, Role
from gerede_node.tokens import issue
from tests.support.nodes import Api, Cluster

TOKENS_ON = ["--auth", "required"]


def token(
    cluster, name, role="agent", expires_s=3600, secret=None, cluster_name="gerede", space=None
):
    now_ms = time.time_ns() // 1_000_000
    caller = Caller(name, Role[role.upper()], now_ms, now_ms + 1000 * expires_s, space)
    return issue([secret or cluster.secret_file.read_text().strip()], cluster_name, caller)


class Guarded(Cluster):
    """Needs tokens. Its own `apis` are an admin's."""

    def __init__(self, directory, size=1, options=()):
        super().__init__(directory, size, options=[*TOKENS_ON, *options])
        self.token = token(self, "root", "admin")

    def caller(self, name, role="agent", node=0, **settings):
        return Api(self.nodes[node], token(self, name, role, **settings))


@contextmanager
def pending(api, method, target, body=None, headers=None):
    """Sends a request, and gives the connection with the reply still unread."""
    fields = {"Content-Type": "application/json"}
    if api.token:
        fields["Authorization"] = f"Bearer {api.token}"
    with closing(http.client.HTTPConnection(*api.node.api, timeout=60)) as connection:
        connection.request(method, target, body, fields | (headers or {}))
        yield connection


def metrics(api):
    """The samples, by name and labels as they are written."""
    lines = api.request("GET", "/metrics").body.decode().splitlines()
    samples = (line.rpartition(" ") for line in lines if not line.startswith("#"))
    return {name: float(value) for name, _, value in samples}
