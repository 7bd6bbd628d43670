"""Probes that kill a container or keep it out of service."""

import re
from datetime import timedelta

from clients.kubernetes import Json
from pipelines.incident.cluster.environment import without_secrets
from pipelines.incident.cluster.fault import Fault, of_pod
from pipelines.incident.cluster.objects import NEVER, dig, last_seen, listed, moment, quoted
from pipelines.incident.cluster.state import PROBES, RECENT, SETTLING, Container, Pod, State

LATELY = timedelta(minutes=3)
WARM = timedelta(minutes=2)
"""A probe that fails sooner after the start may only be early."""


def killing(state: State, pod: Pod) -> Fault | None:
    for container in pod.containers:
        finished = moment(container.ended.get("finishedAt"))
        if not container.restarts or (container.ready and state.now - finished > RECENT):
            continue
        for kind in ("liveness", "startup"):
            failed = _failure(pod, container, kind)
            killed = pod.said("Killing", containing=f"Container {container.name} failed {kind} probe")
            signalled = failed and container.ended.get("exitCode") in (137, 143)
            if not (killed or signalled) or finished - last_seen(killed or failed) > RECENT:
                continue
            wrong = _misdirected(container, kind, failed)
            recovered = container.ready and not wrong and last_seen(failed) < container.started + SETTLING / 2
            if recovered and state.now - container.started > WARM:
                continue
            text = (
                f"{wrong or _impatient(container, kind, failed)}, so container {container.name} is restarted"
            )
            shortfall = (
                "it is ready again" if container.ready and not wrong and container.restarts < 3 else ""
            )
            return of_pod("probes", pod, text, shortfall, secondary=not wrong and _answers(failed))
    return None


def failing(state: State, pod: Pod) -> Fault | None:
    for container in (one for one in pod.containers if not one.ready and one.started != NEVER):
        kind = (
            "startup"
            if container.status.get("started") is False and "startupProbe" in container.spec
            else "readiness"
        )
        if f"{kind}Probe" not in container.spec:
            continue
        failed = _failure(pod, container, kind)
        delay = timedelta(seconds=container.spec[f"{kind}Probe"].get("initialDelaySeconds", 0))
        probed = state.now - container.started - delay
        if probed > SETTLING / 2 and (wrong := _misdirected(container, kind, failed)):
            return of_pod("probes", pod, wrong)
        if failed and probed > SETTLING:
            text = f"the {kind} probe of container {container.name} fails: {_result(failed)}"
            early = probed < WARM or kind == "startup"
            return of_pod("probes", pod, text, "it may still be starting" if early else "", secondary=True)
    return None


def slow(state: State, pod: Pod) -> Fault | None:
    """A ready container, long past its start, whose probes keep timing out."""
    for container in (one for one in pod.containers if one.ready and one.started != NEVER):
        for failed in (_failure(pod, container, kind) for kind in ("readiness", "liveness")):
            at = last_seen(failed) if failed else NEVER
            late = re.search(r"timeout|deadline exceeded|timed out", failed.get("message", ""), re.I)
            if (
                late
                and failed.get("count", 1) >= 3
                and at > max(container.started + WARM, state.now - LATELY)
            ):
                text = f"the probes of container {container.name} keep timing out: {_result(failed)}"
                return of_pod("probes", pod, text, "it is still ready", secondary=True)
    return None


def _failure(pod: Pod, container: Container, kind: str) -> Json:
    for event in pod.events if f"{kind}Probe" in container.spec else ():
        about = dig(event, "involvedObject.fieldPath", f"{{{container.name}}}")
        if (
            event.get("message", "").startswith(f"{kind.title()} probe failed")
            and f"{{{container.name}}}" in about
        ):
            return event | {"message": without_secrets(event["message"], container.spec)}
    return {}


def _result(failed: Json) -> str:
    return quoted(failed.get("message", "").partition("failed: ")[2], 140)


def _answers(failed: Json) -> bool:
    """The container is up and calls itself unhealthy, as it may when what it needs is down."""
    return bool(re.search(r"statuscode: 5|NOT_SERVING", failed.get("message", "")))


def _misdirected(container: Container, kind: str, failed: Json) -> str:
    """What makes it a probe that can never pass."""
    probe, said = container.spec.get(f"{kind}Probe", {}), failed.get("message", "")
    port, ports = container.probe_port(f"{kind}Probe"), [one["containerPort"] for one in container.ports]
    if re.search("malformed HTTP|HTTP response to HTTPS client|first record does not look", said):
        scheme = dig(probe, "httpGet.scheme", "HTTP")
        other = "gRPC" if any("grpc" in container.spec.get(one, {}) for one in PROBES) else "another protocol"
        return f"the {kind} probe speaks {scheme} to port {port}, which speaks {other}"
    if status := re.search(r"statuscode: (40[0-5])", said):
        return f"the {kind} probe asks for {dig(probe, 'httpGet.path', '/')}, which answers {status[1]}"
    if "executable file not found" in said:
        return f"the {kind} probe runs a command that is not in the image"
    proxied = dig(probe, "httpGet.path", "").startswith("/app-health/")  # Istio moves probes to its own port
    unanswered = re.search(r"refused|failed to connect", said)
    if (
        unanswered
        and port
        and ports
        and port not in ports
        and not proxied
        and not _elsewhere(container, port)
    ):
        return f"the {kind} probe asks port {port}; the container listens on {listed(ports)}"
    return ""


def _elsewhere(container: Container, port: int) -> bool:
    """Whether its settings name the port too, since a container need not declare all that it opens."""
    settings = [container.spec.get(part, []) for part in ("env", "args", "command")]
    return bool(re.search(rf"\b{port}\b", str(settings)))


def _impatient(container: Container, kind: str, failed: Json) -> str:
    probe = container.spec.get(f"{kind}Probe", {})
    if _answers(failed):
        return f"the {kind} probe fails ({_result(failed)})"
    delay, period = probe.get("initialDelaySeconds", 0), probe.get("periodSeconds", 10)
    allowed = delay + period * probe.get("failureThreshold", 3)
    return f"the {kind} probe gives up {allowed} s after the start" + (
        f" ({_result(failed)})" if failed else ""
    )
