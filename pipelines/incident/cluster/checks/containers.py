"""Why a pod that has a node does not run: its image, its configuration, its memory, or a crash."""

import re
from datetime import timedelta

from pipelines.incident.cluster.fault import Fault, of_pod
from pipelines.incident.cluster.logs import last_error
from pipelines.incident.cluster.objects import NEVER, condition, created, dig, listed, moment, quoted
from pipelines.incident.cluster.state import RECENT, SETTLING, Container, Pod, State

STARTING = timedelta(minutes=5)
PULLING = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError")
_PULL_FAILURES = {
    r"no such host|server misbehaving|lookup ": "its registry's name does not resolve",
    r"toomanyrequests|429 Too Many|rate limit": "the registry is limiting pulls",
    r"x509|certificate": "the registry's certificate is not trusted",
    r"authoriz|denied|forbidden|authentication": "it is refused, so check its name and the pull secret",
    r"not ?found|manifest unknown": "the registry has no such name or tag",
    r"no match for platform": "it is not built for the node's platform",
    r"timeout|refused|unreachable": "the registry does not answer",
}


def image(state: State, pod: Pod) -> Fault | None:
    if not (container := next((one for one in pod.containers if one.waiting in PULLING), None)):
        return None
    event = pod.said("Failed", containing="pull image")
    said = f"{dig(container.status, 'state.waiting.message', '')} {event.get('message', '')}"
    said = said.replace(container.spec.get("image", ""), "")
    why = next(
        (why for words, why in _PULL_FAILURES.items() if re.search(words, said, re.I)), container.waiting
    )
    if pod.said("FailedToRetrieveImagePullSecret"):
        secrets = listed(one.get("name") for one in pod.spec.get("imagePullSecrets", []))
        why += f"; the pull secret {secrets} cannot be found"
    return of_pod("images", pod, f"the image {container.spec.get('image')} cannot be pulled: {why}")


def memory(state: State, pod: Pod) -> Fault | None:
    if pod.object["status"].get("reason") == "Evicted":
        return of_pod(
            "memory", pod, f"its pod was evicted: {quoted(pod.object['status'].get('message', ''))}"
        )
    for container in pod.containers:
        ended, limit = container.ended, dig(container.spec, "resources.limits.memory")
        killed = ended.get("reason") == "OOMKilled" or "OOM-killed" in ended.get("message", "")
        if killed and (not container.ready or state.now - moment(ended.get("finishedAt")) < RECENT):
            text = f"container {container.name} was killed for memory " + (
                f"at its limit of {limit}" if limit else "by the node, and has no limit"
            )
            once = container.ready and container.restarts < 2
            return of_pod(
                "memory", pod, text, "it happened once, and the container is ready again" if once else ""
            )
    never_ran = pod.phase == "Pending" or any(
        one.ended.get("reason") == "StartError" for one in pod.containers
    )
    if not pod.ready and never_ran and pod.said("Failed", "FailedCreatePodSandBox", containing="OOM-killed"):
        limits = listed(filter(None, (dig(one.spec, "resources.limits.memory") for one in pod.containers)))
        return of_pod(
            "memory", pod, f"its memory limit of {limits} is too low for the container even to start"
        )
    return None


def config(state: State, pod: Pod) -> Fault | None:
    for one in pod.containers:
        unstarted = not one.ready and one.ended.get("reason") in ("StartError", "ContainerCannotRun")
        if unstarted or one.waiting in (
            "CreateContainerConfigError",
            "CreateContainerError",
            "RunContainerError",
        ):
            said = one.ended.get("message") if unstarted else dig(one.status, "state.waiting.message")
            said = str(said or pod.said("Failed").get("message", one.waiting))
            why = quoted(said.rpartition("container process: ")[2].removeprefix("Error: "))
            return of_pod("config", pod, f"container {one.name} cannot be started: {why}")
    return None


def setup(state: State, pod: Pod) -> Fault | None:
    """Mounts and the sandbox, which come before any container."""
    if pod.phase != "Pending" or any(one.started != NEVER or one.ended for one in pod.containers):
        return None
    event = pod.said("FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox", "Pulling", "Pulled")
    said = event.get("message", "")
    if missing := re.search(
        r'(?:secret|configmap) "[^"]+" not found|references non-existent \w+ key.*', said
    ):
        return of_pod("config", pod, f"a volume cannot be mounted: {quoted(missing[0])}")
    if not event.get("reason", "").startswith("Failed") or state.now - created(pod.object) < SETTLING:
        return None
    if event["reason"] == "FailedCreatePodSandBox":
        return of_pod("unready", pod, f"its pod's sandbox cannot be made: {quoted(said, 220)}")
    return of_pod("volumes", pod, f"a volume cannot be mounted: {quoted(said, 220)}")


def crash(state: State, pod: Pod) -> Fault | None:
    for container in sorted(pod.containers, key=lambda one: one.ready):
        if not (ended := container.ended) or not _crashing(state, container):
            continue
        code, words = ended.get("exitCode"), last_error(container)
        text = f"container {container.name} exits with code {code}"
        text += f" ({container.restarts} restarts)" if container.restarts > 1 else ""
        text += f", saying: {words}" if words and code else ""
        text += "" if code else ", though it is meant to keep running"
        shortfall = "it is ready again" if container.ready else ""
        if not container.ready and container.restarts < 2 and container.waiting != "CrashLoopBackOff":
            shortfall = "" if pod.phase == "Failed" else "it has not failed again yet"
        return of_pod("crashes", pod, text, shortfall)
    return None


def _crashing(state: State, container: Container) -> bool:
    ended = container.ended
    if container.waiting == "CrashLoopBackOff":
        return True
    if container.started == NEVER:
        return bool(ended.get("exitCode"))
    lived = moment(ended.get("finishedAt")) - moment(ended.get("startedAt"))
    running = state.now - container.started
    if container.ready:  # restarts while waiting for others to come up are over once a run outlasts them
        return container.restarts >= 3 and running < min(2 * lived, RECENT)
    return running < min(2 * lived + SETTLING, RECENT)


def waiting(state: State, pod: Pod) -> Fault | None:
    """Whatever else keeps a pod from being ready."""
    ready = condition(pod.object, "Ready")
    waited = state.now - max(created(pod.object), moment(ready.get("lastTransitionTime")))
    if pod.ready or waited < SETTLING or (pod.workload.batch and pod.phase == "Running"):
        return None
    if pod.phase == "Failed":
        return of_pod(
            "unready", pod, f"its pod failed: {quoted(pod.object['status'].get('message', 'no reason'))}"
        )
    stuck = next((one for one in pod.containers if not one.ready), None)
    if stuck and pod.phase == "Pending" and stuck.started != NEVER:
        text = f"its init container {stuck.name} has not finished"
        text += f", saying: {words}" if (words := last_error(stuck)) else ""
    elif stuck:
        text = f"container {stuck.name} is {stuck.waiting or 'not ready'}"
    else:
        text = f"its pod is not ready ({quoted(ready.get('message', 'no reason is given'))})"
    shortfall = "it may still be starting" if waited < STARTING else "the cluster does not say why"
    return of_pod("unready", pod, text, shortfall, secondary=True)
