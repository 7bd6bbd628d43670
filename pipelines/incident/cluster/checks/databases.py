"""A database that its clients complain of."""

import re
from collections import defaultdict
from collections.abc import Iterator

from pipelines.incident.cluster.calls import Calls
from pipelines.incident.cluster.environment import values_of
from pipelines.incident.cluster.fault import Fault, of_workload
from pipelines.incident.cluster.logs import Complaint
from pipelines.incident.cluster.objects import listed
from pipelines.incident.cluster.state import State, Workload

ENGINES = {
    3306: r"mysql|mariadb|too many connections|max_user_connections|access denied for user",
    5432: r"postgres|psycopg|npgsql|pq: |too many clients|connection slots|read-only transaction"
    r"|password auth",
    6379: r"redis|valkey|read.only replica|number of clients|oom command|wrongpass",
    27017: r"mongo|notwritableprimary",
    1433: r"sqlserver|sqlclient|login failed for user",
}
"""Each engine's port, and the words by which a client's error gives it away."""
UNSEEN = (
    "the address that its clients use is not in their environment variables, so it may be another database"
)


class Databases:
    def __init__(self, state: State, calls: Calls) -> None:
        self._state, self._calls = state, calls
        self._ports: dict[Workload, set[int]] = {}
        self._found: dict[tuple[str, int], list[Workload]] = defaultdict(list)
        for workload in state.workloads:
            ports = {port["containerPort"] for one in workload.containers for port in one.ports}
            self._ports[workload] = ports & ENGINES.keys()
            for port in self._ports[workload]:
                self._found[workload.namespace, port].append(workload)

    def meant(self, complaint: Complaint) -> tuple[Workload | None, bool]:
        """The database that a complaint is about, and whether an address shows it."""
        client, line = complaint.pod.workload, complaint.line.lower()
        port = next((port for port, words in ENGINES.items() if re.search(words, line)), None)
        if port is None or port in self._ports[client]:
            return (client, True) if port else (None, False)
        if known := [one for one in self._calls.callees[client] if port in self._ports[one]]:
            return (known[0], True) if len(known) == 1 else (None, False)
        shared = [one for one in self._found[client.namespace, port] if self._owner(one) in (None, client)]
        return (shared[0] if len(shared) == 1 else None), False

    def _owner(self, database: Workload) -> Workload | None:
        """A database that is named after a workload is that workload's."""
        for container in database.containers:
            for name, value in values_of(container.spec).items():
                named = self._state.workload(database.namespace, value)
                if named and named is not database and re.search(r"_(DATABASE|DB)$", name):
                    return named
        return None


def database_faults(calls: Calls, databases: Databases) -> Iterator[Fault]:
    about: dict[tuple[Workload, str], list[tuple[Complaint, bool]]] = defaultdict(list)
    for workload, complaints in calls.complaints.items():
        for complaint in (one for one in complaints if one.kind in ("database", "credentials")):
            database, seen = databases.meant(complaint)
            if database and (database is not workload or complaint.kind == "database"):
                about[database, complaint.kind].append((complaint, seen))
            elif not database and complaint.kind == "database":
                text = f"its database refuses it: {complaint.words}"
                yield of_workload(
                    "database", workload, text, "the database itself was not found in the cluster"
                )
        if len(waits := [one for one in complaints if one.kind == "pool"]) >= 2:
            text = f"it has run out of database connections: {waits[-1].words}"
            fault = of_workload("database", workload, text, "a slow database would look the same")
            fault.secondary = True
            yield fault
    for (database, kind), found in about.items():
        clients = {complaint.pod.workload for complaint, _ in found}
        if kind == "credentials" and len(clients) < 3:
            continue  # one client that is refused has the wrong password
        text = f"the log of {listed(one.name for one in clients)} says: {found[-1][0].words}"
        shortfall = (
            UNSEEN if not any(seen for _, seen in found) else "it was logged once" if len(found) < 2 else ""
        )
        yield Fault("database", database.name, text, clients, shortfall=shortfall)


def outside_faults(calls: Calls) -> Iterator[Fault]:
    """A database outside the cluster that several workloads cannot reach."""
    about: dict[str, list[Complaint]] = defaultdict(list)
    for workload, complaints in calls.complaints.items():
        for complaint in (one for one in complaints if one.kind in ("refused", "timeout")):
            for host, port in complaint.targets:
                inside = calls.place(host, workload.namespace) or calls.service_at(host, workload.namespace)
                if port in ENGINES and not inside and host not in calls.local_hosts:
                    about[host].append(complaint)
    for host, found in about.items():
        if len(clients := {one.pod.workload for one in found}) >= 2:
            text = f"{listed(one.name for one in clients)} cannot reach it: {found[-1].words}"
            down = any(not one.pod.ready for one in found)
            yield Fault(
                "database", host, text, clients, shortfall="" if down else "its clients are still ready"
            )
