"""A healthy namespace as Kubernetes objects, for a test to break, and an investigation of it."""

import copy
import json
from datetime import UTC, datetime, timedelta

from clients.kubernetes import Snapshot
from clients.kubernetes.snapshot import KINDS, checked
from clients.prompts import Prompts
from domain.alert import Alert
from domain.investigation import Investigation
from pipelines.incident.cluster.source import SavedCluster
from pipelines.incident.investigation import InvestigationSettings, Investigator, MemoryJournal
from pipelines.incident.investigation.sources import Sources

NOW = datetime(2026, 3, 4, 12, tzinfo=UTC)


def ago(minutes):
    return (NOW - timedelta(minutes=minutes)).isoformat()


def alert(service=None, namespace="shop", at=NOW):
    scope = {"namespace": namespace} if namespace else {}
    return Alert(
        key="k", source="test", rule="r", title="t", severity=1, fired_at=at, service=service, scope=scope
    )


async def investigate(source, about):
    investigator = Investigator(
        InvestigationSettings(), Sources({"cluster": source}), None, Prompts(), lambda: about.fired_at
    )
    return await investigator.run(about, Investigation(started_at=about.fired_at), MemoryJournal())


def owned_by(one):
    return [{"kind": one["kind"], "name": one["metadata"]["name"], "controller": True}]


class App:
    """A workload with one container, its pod and its Service."""

    def __init__(self, cluster, name, node, port=8080, env=None, kind="Deployment", served=True):
        self.cluster, self.name = cluster, name
        container = {
            "name": "main",
            "image": f"registry.example/{name}:1.0",
            "ports": [{"containerPort": port}],
            "env": [{"name": key, "value": value} for key, value in (env or {}).items()],
            "resources": {"limits": {"memory": "256Mi"}, "requests": {"cpu": "100m"}},
            "readinessProbe": {"httpGet": {"path": "/ready", "port": port}},
            "livenessProbe": {"httpGet": {"path": "/live", "port": port}},
        }
        template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}}
        spec = {"replicas": 1, "template": template}
        self.object = self.maker = cluster.add(kind, name, spec, {"replicas": 1, "desiredNumberScheduled": 1})
        self.container, self.revision = container, 0
        self.new_pod(node)
        if served:
            address = f"10.0.{len(cluster.items) // 250}.{len(cluster.items) % 250}"
            ports = [{"port": port, "targetPort": port}]
            self.service = cluster.add(
                "Service", name, {"selector": {"app": name}, "ports": ports, "clusterIP": address}
            )

    def new_pod(self, node, minutes=600):
        """Of a new revision. From here on, `container` is that revision's."""
        template = self.object["spec"]["template"] = copy.deepcopy(self.object["spec"]["template"])
        self.container, self.revision = template["spec"]["containers"][0], self.revision + 1
        born = {"creationTimestamp": ago(minutes)}
        if self.object["kind"] == "Deployment":
            self.maker = self.cluster.add(
                "ReplicaSet",
                f"{self.name}-r{self.revision}",
                {"replicas": 1, "template": template},
                {"replicas": 1},
                ownerReferences=owned_by(self.object),
                annotations={"deployment.kubernetes.io/revision": str(self.revision)},
                **born,
            )
        self.status = {"name": "main", "ready": True, "state": {"running": {"startedAt": ago(minutes)}}}
        self.pod = self.cluster.add(
            "Pod",
            f"{self.name}-r{self.revision}-p",
            {"nodeName": node, "containers": [self.container]},
            {
                "phase": "Running",
                "conditions": [{"type": "Ready", "status": "True"}],
                "containerStatuses": [self.status],
            },
            labels={"app": self.name},
            ownerReferences=owned_by(self.maker),
            **born,
        )
        return self

    def unready(self):
        self.pod["status"]["conditions"] = [
            {"type": "Ready", "status": "False", "lastTransitionTime": ago(8)}
        ]
        self.status["ready"] = False
        return self

    def waits(self, reason, message=""):
        self.pod["status"]["phase"] = "Pending"
        self.status["state"] = {"waiting": {"reason": reason, "message": message}}
        return self.unready()

    def restarted(self, times, minutes, code=1, reason="Error"):
        ended = {
            "exitCode": code,
            "reason": reason,
            "startedAt": ago(minutes + 0.5),
            "finishedAt": ago(minutes),
        }
        self.status |= {"restartCount": times, "lastState": {"terminated": ended}}
        self.status["state"] = {"running": {"startedAt": ago(minutes)}}
        return self

    def crashes(self, words="", **how):
        self.restarted(5, 1, **how).status["state"] = {"waiting": {"reason": "CrashLoopBackOff"}}
        return self.unready().logs(words, ".previous")

    def pending(self, message=None):
        del self.pod["spec"]["nodeName"]
        said = [
            {"type": "PodScheduled", "status": "False", "message": f"0/2 nodes are available: {message}."}
        ]
        self.pod["status"] = {"phase": "Pending", "conditions": said if message else []}
        return self

    def without_pod(self):
        self.cluster.items.remove(self.pod)
        self.maker["status"]["replicas"] = 0
        return self

    def logs(self, text, which=""):
        self.cluster.logs[f"{self.pod['metadata']['name']}/main{which}"] = text
        return self

    def event(self, reason, message, minutes=1, **more):
        self.cluster.event(self.pod, reason, message, minutes, **more)
        return self

    def set_env(self, name, value):
        self.container["env"] = [one for one in self.container["env"] if one["name"] != name]
        self.container["env"].append({"name": name, "value": value})
        return self


class Cluster:
    """`web` calls `cart` and `search`, and both call `store`, a PostgreSQL."""

    def __init__(self):
        self.items, self.logs = [], {}
        self.left, self.right = self.node("left"), self.node("right")
        self.web = App(
            self, "web", "left", env={"CART_ADDR": "cart:8080", "FIND_URL": "http://search:8080/q"}
        )
        self.cart = App(self, "cart", "right", env={"DB_URL": "postgres://app:hunter22@store:5432/db"})
        self.search = App(self, "search", "left", env={"DB_HOST": "store.shop.svc", "DB_PORT": "5432"})
        self.store = App(self, "store", "right", port=5432, kind="StatefulSet")

    def add(self, kind, name, spec=None, status=None, **metadata):
        place = {} if kind in ("Node", "PersistentVolume", "StorageClass") else {"namespace": "shop"}
        metadata = {"name": name, "creationTimestamp": ago(600), "labels": {}, **place, **metadata}
        self.items.append({"kind": kind, "metadata": metadata, "spec": spec or {}, "status": status or {}})
        return self.items[-1]

    def node(self, name, **labels):
        conditions = [{"type": "Ready", "status": "True", "lastHeartbeatTime": ago(0)}]
        return self.add(
            "Node", name, {}, {"conditions": conditions, "allocatable": {"cpu": "4"}}, labels=labels
        )

    def event(self, about, reason, message, minutes=1, **more):
        involved = {"kind": about["kind"], "name": about["metadata"]["name"], "namespace": "shop"}
        said = {
            "involvedObject": involved,
            "reason": reason,
            "message": message,
            "lastTimestamp": ago(minutes),
        }
        self.add("Event", f"e{len(self.items)}").update(said | more)

    def save(self, folder):
        folder.mkdir(exist_ok=True)
        (folder / "cluster.json").write_text(json.dumps({"kind": "List", "items": self.items}))
        (folder / "logs.json").write_text(json.dumps(self.logs))
        return folder

    def source(self):
        objects = {kind: [] for kind in KINDS}
        for item in json.loads(json.dumps(self.items)):
            objects[item["kind"]].append(checked(item))
        return SavedCluster(lambda: Snapshot(objects, self.logs, taken_at=NOW), [])

    async def investigate(self, service=None):
        return await investigate(self.source(), alert(service))
