"""Talking to real nodes over bare HTTP, as any program would."""

import http.client
import json
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from gerede_node.local import LocalCluster, until


def path(*names):
    """The API path with these segments, each percent-encoded."""
    return "/v1/" + "/".join(quote(name, safe="") for name in names)


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)

    @property
    def detail(self):
        assert self.headers["Content-Type"] == "application/problem+json"
        return self.json()["detail"]


class Api:
    def __init__(self, node, token=None, space=None):
        self.node = node
        self.token = token
        self.prefix = f"/spaces/{space}" if space else ""

    def within(self, space):
        return Api(self.node, self.token, space)

    def request(self, method, target, body=None, headers=None, **query):
        """`body` is sent as it is if it is bytes, and as JSON otherwise."""
        fields = {} if body is None else {"Content-Type": "application/json"}
        if self.token:
            fields["Authorization"] = f"Bearer {self.token}"
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        connection = http.client.HTTPConnection(*self.node.api, timeout=120)
        try:
            target += f"?{urlencode(query)}" if query else ""
            connection.request(method, self.prefix + target, body, fields | (headers or {}))
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())
        finally:
            connection.close()

    def bytes(self, *names, **query):
        response = self.request("GET", path(*names), **query)
        assert response.status == 200, response.body
        return response.body

    def get(self, *names, **query):
        return json.loads(self.bytes(*names, **query))

    def items(self, *names, **query):
        """All the pages of a list."""
        page = self.get(*names, **query)
        items = page["items"]
        while page["next"]:
            page = self.get(*names, **query, cursor=page["next"])
            items += page["items"]
        return items

    def post(self, kind, body, **query):
        return self.request("POST", path(kind), body, **query)

    def write(self, kind, body, **query):
        """Returns the ids."""
        response = self.post(kind, body, **query)
        assert response.status == 201, response.body
        return response.json()["ids"]

    def faults(self, **faults):
        assert self.request("PUT", path("faults"), faults).status == 200


class Cluster(LocalCluster):
    token = None

    @property
    def apis(self):
        return [Api(node, self.token) for node in self.nodes]

    @property
    def running(self):
        return [api for api in self.apis if api.node.is_running]

    def partition(self, *sides):
        """Each side is a list of names."""
        for api in self.running:
            others = [name for side in sides if api.node.name not in side for name in side]
            api.faults(block=others)

    def heal(self):
        for api in self.running:
            api.faults()

    def mesh(self):
        """Waits until each running node has a link to each other."""

        def meshed():
            peers = [api.get("status")["peers"] for api in self.running]
            return all(sum(it["state"] == "alive" for it in own) == len(peers) - 1 for own in peers)

        until(meshed, "the nodes to find each other")

    def converge(self):
        """Waits until the running nodes hold the same records."""
        until(lambda: len({api.get("status")["digest"] for api in self.running}) == 1, "one digest")
