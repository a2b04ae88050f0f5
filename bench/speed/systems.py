"""Gerede and its peers behind one small interface. All three sync each write to disk."""

import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

from bench.speed import grpc_load
from bench.speed.load import BULK, COLD, CONNECTIONS, HOT, checked, wrk
from gerede.records.roles import Caller, Role
from gerede_node.local import LocalCluster, until
from gerede_node.tokens import issue
from tests.support.nodes import Api, Cluster


def cpu_seconds(pid, children=False):
    """With `children`, also the time of those that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11 : 15 if children else 13])) / os.sysconf("SC_CLK_TCK")


def memory_mb(pid, measure="VmRSS"):
    line = Path(f"/proc/{pid}/status").read_text().partition(f"{measure}:")[2]
    return int(line.split()[0]) / 1024


def in_batches(items, size):
    return (items[start : start + size] for start in range(0, len(items), size))


def fill(api, kind, records, size=5000):
    return [id for batch in in_batches(records, size) for id in api.write(kind, batch)]


class System(ExitStack):
    token = None
    # Every system that is running: none is timed while another is still busy.
    running = []

    def __enter__(self):
        super().__enter__()
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        self.running.append(self)
        self.callback(self.running.remove, self)
        return self

    @property
    def ways(self):
        """The lists of ports that it might best be driven through."""
        return [self.ports, self.ports[:1]]

    def drive(self, work, ports, seconds):
        return wrk(f"{self.name}_{work}", ports, seconds, self.token)

    def rest(self, patience_s=600):
        def is_quiet():
            pids = [pid for system in self.running for pid in system.pids]
            before = sum(map(cpu_seconds, pids))
            time.sleep(0.8)
            return sum(map(cpu_seconds, pids)) - before < 0.1

        until(is_quiet, "background work to end", patience_s)


class Gerede(System):
    name = "gerede"

    def __init__(self, directory, size=3, tokens=False):
        super().__init__()
        options = ["--auth", "required"] if tokens else []
        self.cluster = Cluster(directory, size, options=options)
        if tokens:
            caller = Caller("bench", Role.ADMIN, 0, (time.time() + 86400) * 1000)
            secrets = self.cluster.secret_file.read_text().split()
            self.token = self.cluster.token = issue(secrets, "gerede", caller)

    def start(self):
        self.enter_context(self.cluster).mesh()

    @property
    def ports(self):
        return [api.node.api.port for api in self.cluster.running]

    @property
    def pids(self):
        return [api.node.process.pid for api in self.cluster.running]

    def records(self):
        return self.cluster.running[0].get("status")["records"]

    def converge(self):
        self.cluster.converge()

    def counter(self, name, node=0):
        lines = self.cluster.apis[node].request("GET", "/metrics").body.decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(f"gerede_{name}"))

    def store_hot(self):
        """Each hot claim has five sources; each case has five rows in three kinds of slot."""
        api, names = self.cluster.apis[0], [f"hot{n:013}" for n in range(HOT)]
        slots = {"status": {}, "tags": {"mode": "many"}, "cause": {"mode": "fused"}}
        api.write("case-types", {"source": "judge", "name": "incident", "slots": slots})
        api.write("listeners", {"source": "waiter"})
        for turn, slot in enumerate(["status", "tags", "cause", "cause", "cause"]):
            said = [(name, f"agent{(n + 97 * turn) % HOT}") for n, name in enumerate(names)]
            row = {"type": "incident", "slot": slot, "value": f"value{turn % 2}"}
            api.write("rows", [row | {"source": by, "case": name} for name, by in said])
            vote = {"vote": turn < 3}
            api.write("opinions", [vote | {"source": by, "claim": name} for name, by in said])
            score = {"source": "judge", "score": turn % 2}
            api.write("outcomes", [score | {"agent": agent} for _, agent in said])
        api.write("announcements", [{"source": "agent0", "fact": name} for name in names])
        api.get("agents", "waiter", "knows", names[-1], wait=30)

    def store_cold(self):
        for numbers in in_batches(range(COLD), 2000):
            opinions = [
                {"source": f"agent{n % HOT}", "claim": f"cold{n:012}", "belief": n % 997 / 1000}
                for n in numbers
            ]
            self.cluster.apis[0].write("opinions", opinions, copies=len(self.ports), timeout=60)


class Peer(System):
    def __init__(self, directory, ports):
        super().__init__()
        self.directory = directory
        spare = LocalCluster(directory, 0)
        self.callback(spare.stop)
        self.addresses = [spare.free_address() for _ in range(ports)]
        self.pids = []

    def spawn(self, command, **environment):
        log = self.enter_context((self.directory / f"{len(self.pids)}.log").open("wb"))
        process = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | environment)
        self.callback(process.wait)
        self.callback(process.kill)
        self.pids.append(process.pid)

    def call(self, node, method, path, body=None, headers=None):
        api = Api(SimpleNamespace(api=self.addresses[node]))
        response = api.request(method, path, body, headers)
        if response.status >= 300:
            raise ConnectionError(f"{self.name} {path}: {response.body}")
        return json.loads(response.body)

    def wait_for(self, attempt):
        def succeeds():
            try:
                return attempt()
            except OSError:
                return None

        until(succeeds, f"{self.name} to start")


class Etcd(Peer):
    name = "etcd"

    def __init__(self, directory):
        super().__init__(directory, 6)
        self.ports = [address.port for address in self.addresses[:3]]

    def start(self):
        urls = [f"http://{address}" for address in self.addresses]
        members = ",".join(f"e{n}={urls[3 + n]}" for n in range(3))
        for n in range(3):
            options = {
                "name": f"e{n}",
                "data-dir": self.directory / f"e{n}",
                "listen-client-urls": urls[n],
                "advertise-client-urls": urls[n],
                "listen-peer-urls": urls[3 + n],
                "initial-advertise-peer-urls": urls[3 + n],
                "initial-cluster": members,
                "quota-backend-bytes": 8 << 30,
            }
            flags = (f"--{name}={value}" for name, value in options.items())
            # Rarer collections give it half as many reads again. No other setting helped.
            self.spawn(["etcd", *flags], GOGC="800")
        self.wait_for(lambda: all(self.status(n).get("leader") for n in range(3)))

    def client(self, node):
        import aetcd

        return aetcd.Client(*self.addresses[node])

    def status(self, node):
        return self.call(node, "POST", "/v3/maintenance/status", {})

    @property
    def leader(self):
        statuses = [self.status(node) for node in range(3)]
        return next(n for n, it in enumerate(statuses) if it["leader"] == it["header"]["member_id"])

    @property
    def ways(self):
        """Its requests may share connections."""
        leader = [self.ports[self.leader]]
        return [self.ports, leader, leader * 8, leader * CONNECTIONS]

    def drive(self, work, ports, seconds):
        return checked(f"etcd_{work}", grpc_load.drive(work, ports, seconds))

    def records(self):
        everything = {"key": "AA==", "range_end": "AA==", "count_only": True}
        return int(self.call(0, "POST", "/v3/kv/range", everything).get("count", 0))

    def converge(self):
        until(lambda: len({self.status(n)["header"]["revision"] for n in range(3)}) == 1, "etcd")

    def store(self, keys):
        def put(batch):
            puts = [{"requestPut": {"key": key, "value": key * 2}} for key in batch]
            self.call(0, "POST", "/v3/kv/txn", {"success": puts})

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(put, in_batches(keys, BULK)))

    def store_hot(self):
        self.store([f"hot{n:013}" for n in range(HOT)])

    def store_cold(self):
        self.store([f"cold{n:012}" for n in range(COLD)])


class CouchDB(Peer):
    """Two single nodes: one takes the writes, and the other replicates from it."""

    name = "couchdb"

    def __init__(self, directory):
        super().__init__(directory, 2)
        self.ports = [self.addresses[0].port]

    def start(self):
        home = Path(shutil.which("couchdb")).resolve().parents[1]
        home = home / "lib/couchdb" if (home / "lib/couchdb").exists() else home
        for node, address in enumerate(self.addresses):
            data = self.directory / f"c{node}"
            data.mkdir()
            # With no node name, Erlang starts no port mapper that would outlive the run.
            (data / "vm.args").write_text("+Bd -noinput\n+A 16\n+SDio 16\n")
            (data / "local.ini").write_text(
                f"[couchdb]\ndatabase_dir = {data}\nview_index_dir = {data}\nsingle_node = true\n"
                f"default_security = everyone\n[chttpd]\nport = {address.port}\n"
                "[log]\nlevel = error\n[admins]\nadmin = bench\n"
            )
            self.spawn(
                [home / "bin/couchdb"],
                COUCHDB_ARGS_FILE=str(data / "vm.args"),
                ERL_FLAGS=f"-couch_ini {home}/etc/default.ini {data}/local.ini",
            )
        for node in range(2):
            self.wait_for(lambda node=node: self.call(node, "PUT", "/bench"))

    def call(self, node, method, path, body=None):
        admin = {"Authorization": "Basic YWRtaW46YmVuY2g="}
        return super().call(node, method, path, body, admin)

    def records(self, node=0):
        return self.call(node, "GET", "/bench")["doc_count"]

    def converge(self):
        pass

    def replication_rate(self):
        source, target = (f"http://{address}/bench" for address in self.addresses)
        start = time.monotonic()
        self.call(1, "POST", "/_replicate", {"source": source, "target": target})
        seconds = time.monotonic() - start
        assert self.records(1) == self.records(0)
        return self.records(1) / seconds
