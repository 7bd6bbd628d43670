"""Restarts, scales or rolls back a Deployment.

Every write carries the resourceVersion that was just compared with the plan. A new template goes in with
the action's key as an annotation, by which a retry knows that an earlier attempt took effect.
"""

import json
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace

from clients.failures import Failure
from clients.kubernetes import Connection, Identity, Json, KubernetesError
from domain.base import fingerprint
from domain.clock import system_clock
from domain.mitigation import Plan
from domain.text import counted
from pipelines.actions.owner import Stale
from pipelines.incident.cluster.objects import dig, name_of
from pipelines.incident.cluster.rollouts import RESTARTED, revision_of, template_changes
from pipelines.mitigation.drivers.base import Attempt, Driver, Impossible, Subject, listed
from pipelines.mitigation.parameters import Parameter
from pipelines.mitigation.settings import KubernetesAction

MARK, CHANGE_CAUSE = "pawl/action", "kubernetes.io/change-cause"
HISTORY = "deployment.kubernetes.io/revision-history"
ARGO_CD = ("argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance")
FLUX = ("kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name")
CONFLICT_TRIES = 5


class KubernetesDriver(Driver):
    def __init__(
        self, settings: KubernetesAction, replicas: Parameter | None, identity: Identity | None
    ) -> None:
        self._settings, self._replicas = settings, replicas
        self._connection = Connection(settings, identity)

    async def close(self) -> None:
        await self._connection.close()

    async def plan(self, subject: Subject) -> Plan:
        allowed = self._settings.namespaces
        if (
            namespace := subject.scope.get("namespace") or (allowed[0] if len(allowed) == 1 else None)
        ) not in allowed:
            raise Impossible(f"the alert names none of its namespaces: {', '.join(allowed)}")
        name = subject.resource_name(self._settings.deployment)
        if (now := await self._read(f"{namespace}/deployments/{name}")) is None:
            raise Impossible(f"there is no Deployment {namespace}/{name}")
        plan = Plan(
            target=f"Deployment {namespace}/{name}",
            lock=now["metadata"]["uid"],
            changes=[],
            warnings=list(_gitops_warnings(now, self._settings.do)),
            pin={"namespace": namespace, "name": name},
        )
        if self._settings.do == "scale":
            return await self._scaling(plan, now, subject)
        if dig(now, "spec.paused"):
            raise Impossible("its rollout is paused")
        plan.pin |= {"template": _digest(_template(now)), "revisions": [revision_of(now)]}
        if self._settings.do == "roll-back":
            return await self._rolling_back(plan, now, subject)
        pods = counted(dig(now, "spec.replicas", 1), "pod")
        how = "all at once" if dig(now, "spec.strategy.type") == "Recreate" else "a few at a time"
        return _with(
            plan, [f"Replaces its {pods} of revision {revision_of(now)}, {how}. No setting changes."]
        )

    async def _scaling(self, plan: Plan, now: Json, subject: Subject) -> Plan:
        """With no number given, it doubles the replicas, as far as its limits allow."""
        assert self._replicas
        assert self._replicas.maximum is not None
        was, generation = dig(now, "spec.replicas", 1), now["metadata"]["generation"]
        doubled = max(was, min(max(2 * was, self._replicas.minimum or 1), self._replicas.maximum))
        if (wanted := subject.parameters.get("replicas", doubled)) == was:
            raise Impossible(f"it has {counted(was, 'replica')} already")
        plan.warnings += await self._autoscaler_warnings(plan.pin["namespace"], plan.pin["name"])
        forward = _with(plan, [f"replicas {was} → {wanted}"], generation=generation, replicas=wanted)
        forward.undo = _with(plan, [f"replicas {wanted} → {was}"], generation=generation + 1, replicas=was)
        if isinstance(wanted, int) and wanted < was:
            forward.warnings.append("This scales it down.")
        return forward

    async def _autoscaler_warnings(self, namespace: str, name: str) -> list[str]:
        path = f"/apis/autoscaling/v2/namespaces/{namespace}/horizontalpodautoscalers"
        try:
            scalers = json.loads(await self._connection.request("GET", path))["items"]
        except KubernetesError as error:
            return [f"Pawl could not look for an autoscaler that would undo this: {error}."]
        return [
            f"The autoscaler {name_of(one)} will undo this. It keeps {dig(one, 'spec.minReplicas', 1)} to "
            f"{dig(one, 'spec.maxReplicas')} replicas."
            for one in scalers
            if (dig(one, "spec.scaleTargetRef.kind"), dig(one, "spec.scaleTargetRef.name"))
            == ("Deployment", name)
        ]

    async def _rolling_back(self, plan: Plan, now: Json, subject: Subject) -> Plan:
        """To the revision asked for, or else the latest older one that differs by more than a restart."""
        sets, running, revision = await self._replica_sets(now), _template(now), revision_of(now)
        others = [one for one in sets if _unrestarted(_template(one)) != _unrestarted(running)]
        age = min((_first_revision(one) for one in sets if one not in others), default=revision)
        asked = subject.parameters.get("revision")
        fitting = (
            one for one in others if (revision_of(one) == asked if asked else _first_revision(one) < age)
        )
        if (back := next(fitting, None)) is None:
            kept = ", ".join(str(revision_of(one)) for one in others[:10])
            raise Impossible(
                f"it can go back only to revision {kept}" if asked and kept else "no older revision is kept"
            )

        def move(old: Json, new: Json, **pin: object) -> Plan:
            numbers = f"revision {revision_of(old)} → {revision_of(new)}"
            changes = [numbers, *template_changes(_template(old), _template(new))]
            return _with(plan, changes, replica_set=name_of(new), wanted=_digest(_template(new)), **pin)

        forward = move(now, back)
        if _first_revision(back) > age:
            forward.warnings.append("That revision is newer than this one, and was rolled back before.")
        if left := next((one for one in sets if _template(one) == running), None):
            # The controller numbers the roll-back a moment after it is made.
            forward.undo = move(
                back, left, template=forward.pin["wanted"], revisions=[revision, revision + 1]
            )
        return forward

    async def _replica_sets(self, deployment: Json) -> list[Json]:
        """Newest first."""
        own, labels = deployment["metadata"], dig(deployment, "spec.selector.matchLabels", {})
        selector = {"labelSelector": ",".join(f"{name}={value}" for name, value in labels.items())}
        path = f"/apis/apps/v1/namespaces/{own['namespace']}/replicasets"
        found = json.loads(await self._connection.request("GET", path, query=selector))["items"]
        owned = [
            one
            for one in found
            if any(owner["uid"] == own["uid"] for owner in dig(one, "metadata.ownerReferences", []))
        ]
        return sorted(owned, key=revision_of, reverse=True)

    async def apply(self, subject: Subject, plan: Plan, attempt: Attempt) -> None:
        """A controller's writes to the status cause conflicts too, so a conflict means: compare again."""
        where = f"{plan.pin['namespace']}/deployments/{plan.pin['name']}"
        for _ in range(CONFLICT_TRIES):
            try:
                now = await self._read(where)
                if now is None or now["metadata"]["uid"] != plan.lock:
                    raise Stale(f"{plan.target} has been deleted since this was shown.")
                patch = (
                    _scale_patch(now, plan, attempt)
                    if "replicas" in plan.pin
                    else await self._template_patch(now, plan, attempt)
                )
            except KubernetesError as error:
                raise KubernetesError(str(error), replace(error.failure, may_have_acted=False)) from None
            if patch is None or await self._write(where + "/scale" * ("replicas" in plan.pin), now, patch):
                return
        raise KubernetesError(f"{plan.target} keeps changing", Failure("retry", may_have_acted=False))

    async def _template_patch(self, now: Json, plan: Plan, attempt: Attempt) -> list[Json] | None:
        """None if it has been applied."""
        notes, template = dict(dig(now, "metadata.annotations", {})), _template(now)
        if notes.get(MARK) == attempt.key:
            return None
        if _digest(template) != plan.pin["template"] or revision_of(now) not in plan.pin["revisions"]:
            raise Stale(f"{plan.target} has been rolled out again since this was shown.")
        if dig(now, "spec.paused"):
            raise Stale(f"The rollout of {plan.target} has been paused since this was shown.")
        if name := plan.pin.get("replica_set"):
            back = next((one for one in await self._replica_sets(now) if name_of(one) == name), None)
            if back is None or _digest(template := _template(back)) != plan.pin["wanted"]:
                raise Stale(f"That revision of {plan.target} is no longer kept.")
            notes.pop(CHANGE_CAUSE, None)
            notes |= {k: v for k, v in dig(back, "metadata.annotations", {}).items() if k == CHANGE_CAUSE}
        else:
            template["metadata"].setdefault("annotations", {})[RESTARTED] = system_clock().isoformat()
        return [
            {"op": "replace", "path": "/spec/template", "value": template},
            {"op": "add", "path": "/metadata/annotations", "value": notes | {MARK: attempt.key}},
        ]

    async def _write(self, where: str, read: Json, patch: list[Json]) -> bool:
        """False if the Deployment has been written since it was read."""
        version = read["metadata"]["resourceVersion"]
        try:
            await self._connection.request(
                "PATCH",
                f"/apis/apps/v1/namespaces/{where}",
                query={"fieldManager": "pawl"},
                body=[{"op": "replace", "path": "/metadata/resourceVersion", "value": version}, *patch],
                content_type="application/json-patch+json",
            )
        except KubernetesError as error:
            if error.failure.cause != "conflict":
                raise
            return False
        return True

    async def _read(self, where: str) -> Json | None:
        try:
            return dict(
                json.loads(await self._connection.request("GET", f"/apis/apps/v1/namespaces/{where}"))
            )
        except KubernetesError as error:
            if error.failure.cause != "missing":
                raise
            return None


def _scale_patch(now: Json, plan: Plan, attempt: Attempt) -> list[Json] | None:
    """None if it has been applied. The scale subresource takes no annotation, so the generation tells."""
    later, replicas = now["metadata"]["generation"] - plan.pin["generation"], dig(now, "spec.replicas", 1)
    if attempt.unconfirmed and (later, replicas) == (1, plan.pin["replicas"]):
        return None
    if later:
        raise Stale(f"{plan.target} has changed since this was shown. It has {counted(replicas, 'replica')}.")
    return [{"op": "add", "path": "/spec/replicas", "value": plan.pin["replicas"]}]


def _with(plan: Plan, changes: list[str], **pin: object) -> Plan:
    return plan.model_copy(deep=True, update={"changes": listed(changes), "pin": plan.pin | pin})


def _template(owner: Json) -> Json:
    """A Deployment's or a ReplicaSet's, without the label that only the ReplicaSet's has."""
    template: Json = deepcopy(owner["spec"]["template"])
    template["metadata"].get("labels", {}).pop("pod-template-hash", None)
    return template


def _first_revision(replica_set: Json) -> int:
    """One that is rolled back to gets a new number, and keeps its old ones."""
    history = dig(replica_set, "metadata.annotations", {}).get(HISTORY, "").split(",")
    return min([revision_of(replica_set), *(int(one) for one in history if one.isdecimal())])


def _unrestarted(template: Json) -> Json:
    notes = {k: v for k, v in dig(template, "metadata.annotations", {}).items() if k != RESTARTED}
    return template | {"metadata": template["metadata"] | {"annotations": notes}}


def _digest(template: Json) -> str:
    return fingerprint(json.dumps(template, sort_keys=True))


def _gitops_warnings(deployment: Json, do: str) -> Iterator[str]:
    """Argo CD leaves a restart alone, since its annotation is not in git."""
    own = deployment["metadata"]
    marks = {*own.get("annotations", {}), *own.get("labels", {})}
    managers = {one.get("manager", "") for one in own.get("managedFields", [])}
    if do != "restart" and (marks & set(ARGO_CD) or any(name.startswith("argocd") for name in managers)):
        yield "Argo CD manages this Deployment. It will undo this when it next syncs or self-heals."
    if marks & set(FLUX):
        yield "Flux manages this Deployment. It may undo this when it next reconciles."
