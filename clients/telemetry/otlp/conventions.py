"""Reads a span's attributes, under the old semantic conventions and the new."""

import re
import zlib
from typing import Any

Attributes = dict[str, Any]

SERVER, CLIENT, PRODUCER, CONSUMER = 2, 3, 4, 5
UNSET, ERROR = 0, 2
MAX_WEIGHT = 1_000_000

_GRPC_NAMES = (
    "OK CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND ALREADY_EXISTS PERMISSION_DENIED "
    "RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE UNIMPLEMENTED INTERNAL UNAVAILABLE "
    "DATA_LOSS UNAUTHENTICATED"
)
_GRPC_CODES = {name: str(code) for code, name in enumerate(_GRPC_NAMES.split())}
_URL = re.compile(r"(?:[a-zA-Z][\w+.-]*://(?:[^/?#]*@)?([^/?#]*))?([^?#]*)")
_ID_IN_PATH = re.compile(r"/(?!v\d+(?:/|$))[^/\d]*\d[^/]*")
_IP_ADDRESS = re.compile(r"[\d.]+(:\d+)?|\[?[\da-f]*:[\da-f]*:.*")
_THRESHOLD = re.compile(r"(?:^|,)\s*ot=(?:[^,]*;)?(?:th:([0-9a-f]{1,14})|p:(\d\d?))\s*(?:[;,]|$)")


def first(attributes: Attributes, *names: str) -> str:
    """The first of these that is set, as text."""
    for name in names:
        if name in attributes and (value := attributes[name]) not in (None, ""):
            return str(value)
    return ""


def outcome(attributes: Attributes, kind: int, status: int) -> tuple[bool, str]:
    """`Success` and `ResultCode`. As in Application Insights, no code at all is 0."""
    http = first(attributes, "http.response.status_code", "http.status_code")
    rpc = first(attributes, "rpc.grpc.status_code", "rpc.response.status_code", "grpc.status_code")
    refused = http[:1] in ("4", "5") if kind == SERVER else status == UNSET and http[:1] == "5"
    code = _GRPC_CODES.get(rpc, rpc) or http or first(attributes, "db.response.status_code") or "0"
    return status != ERROR and not refused, code


def url_of(attributes: Attributes) -> str:
    if url := first(attributes, "url.full", "http.url"):
        return url
    path = first(attributes, "url.path", "http.target")
    if path and (host := _address(attributes, "http.host", "net.host.name")):
        return f"{first(attributes, 'url.scheme', 'http.scheme') or 'http'}://{host}{path}"
    return path


def name_of(attributes: Attributes, name: str, url: str) -> str:
    """A span that is named only by its HTTP method gains its route, or its path without ids."""
    method = first(attributes, "http.request.method", "http.method")
    if not method or name.removeprefix("HTTP ") != method:
        return name
    route = first(attributes, "http.route", "url.template") or _ID_IN_PATH.sub("/{id}", _split(url)[1])
    return f"{method} {route}".rstrip()


def callee(attributes: Attributes, kind: int, url: str) -> tuple[str, str, str]:
    """`DependencyType`, `Target` and `Data`."""
    if kind not in (CLIENT, PRODUCER):
        return "InProc", "", ""
    # Envoy's URL is the one that it was asked for, so only its cluster says whom it called.
    host = (
        first(attributes, "peer.service", "service.peer.name", "upstream_cluster.name", "upstream_cluster")
        or _address(attributes, "net.peer.name", "http.host")
        or _split(url)[0]
        or _address(attributes, "network.peer.address", "net.sock.peer.addr", "net.peer.ip")
    )
    if system := first(attributes, "db.system.name", "db.system"):
        target = "|".join(filter(None, [host, first(attributes, "db.namespace", "db.name")]))
        said = first(attributes, "db.query.text", "db.statement", "db.operation.name", "db.operation")
        return "SQL" if system in ("mssql", "microsoft.sql_server") else system, target or system, said
    if system := first(attributes, "messaging.system"):
        queue = first(attributes, "messaging.destination.name", "messaging.destination")
        target = "/".join(filter(None, [host, queue])) or system
        return f"Queue Message | {system}" if kind == PRODUCER else system, target, ""
    if system := first(attributes, "rpc.system.name", "rpc.system"):
        # A pod's address changes with every rollout; the service's name does not.
        service = first(attributes, "rpc.service") or first(attributes, "rpc.method").rpartition("/")[0]
        return system, host if host and not _IP_ADDRESS.fullmatch(host) else service or host, url
    if url or first(attributes, "http.request.method", "http.method"):
        return "HTTP", host, url
    return "Queue Message" if kind == PRODUCER else "Other", host, ""


def _address(attributes: Attributes, *older: str) -> str:
    host = first(attributes, "server.address", *older)
    port = first(attributes, "server.port", "net.peer.port", "net.host.port", "network.peer.port")
    return _without_usual_port(f"{host}:{port}" if host and port and ":" not in host else host)


def _without_usual_port(address: str) -> str:
    return address.removesuffix(":80").removesuffix(":443")


def _split(url: str) -> tuple[str, str]:
    """The host, without any password, and the path."""
    found = _URL.match(url)
    return (_without_usual_port(found[1] or ""), found[2]) if found else ("", "")


def item_count(attributes: Attributes, trace_state: str, trace: str) -> int:
    """How many spans this one stands for. A count of 2.5 is 2 in half of the traces and 3 in the rest."""
    try:
        weight = _weight(attributes, trace_state)
    except (ValueError, ArithmeticError):
        return 1
    if not 1 < weight <= MAX_WEIGHT:
        return 1
    return int(round(weight, 2) + zlib.crc32(trace.encode(errors="replace")) / 2**32)


def _weight(attributes: Attributes, trace_state: str) -> float:
    if trace_state and (found := _THRESHOLD.search(trace_state)):
        return 1 / (1 - int(found[1].ljust(14, "0"), 16) / 2**56) if found[1] else 2.0 ** int(found[2])
    if percent := first(attributes, "_MS.sampleRate", "microsoft.sample_rate"):
        return 100 / float(percent)
    if attributes.get("sampler.type") in ("probabilistic", "traceidratio"):
        return 1 / float(first(attributes, "sampler.param"))
    if share := first(attributes, "sampling.probability"):
        return 1 / float(share)
    return float(first(attributes, "SampleRate") or 1)
