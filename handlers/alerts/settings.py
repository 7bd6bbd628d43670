"""How a sender's words map to Pawl's services and severities."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field, SecretStr

from domain.base import Section
from pipelines.alerts.settings import ExpectedHeartbeat, Rule

SEVERITIES = {
    **{f"{prefix}{level}": level for prefix in ("", "sev", "p") for level in range(5)},
    **dict.fromkeys(("emergency", "fatal", "disaster"), 0),
    **dict.fromkeys(("critical", "page"), 1),
    **dict.fromkeys(("error", "high", "major"), 2),
    **dict.fromkeys(("warning", "warn", "medium", "minor"), 3),
    **dict.fromkeys(("info", "low", "none"), 4),
}


class AlertSettings(Section):
    service_labels: tuple[str, ...] = Field(
        default=(
            "service",
            "AppRoleName",
            "cloud_RoleName",
            "cloud/roleName",
            "service.name",
            "service_name",
            "ServiceName",
            "job",
            "app",
        ),
        description="Dimensions, custom properties or labels that name the service. "
        "The first that an alert has wins; case is ignored.",
    )
    exporters: tuple[str, ...] = Field(
        default=(
            "*kube-state-metrics*",
            "kube-rbac-proxy*",
            "kubelet",
            "*-kubelet",
            "*cadvisor",
            "kubernetes-pods*",
            "kubernetes-nodes*",
            "kubernetes-service*",
            "node",
            "nodes",
            "*node?exporter*",
            "*windows?exporter*",
            "*blackbox*",
            "probe/*",
            "*pushgateway*",
            "*snmp?exporter*",
            "*postgres?exporter*",
            "*mysql*exporter*",
            "*mongodb?exporter*",
            "*redis?exporter*",
            "*kafka?exporter*",
            "*elasticsearch?exporter*",
        ),
        description="Patterns for jobs, services and pods that only report on others, and so are never "
        "the service.",
    )
    workload_labels: tuple[str, ...] = Field(
        default=(
            "workload",
            "deployment",
            "statefulset",
            "daemonset",
            "cronjob",
            "job_name",
            "replicaset",
            "horizontalpodautoscaler",
            "poddisruptionbudget",
            "pod",
            "container",
            "persistentvolumeclaim",
        ),
        description="Labels that name the service when the service labels name an exporter, or nothing.",
    )
    environment_labels: tuple[str, ...] = Field(
        default=(
            "environment",
            "env",
            "deployment_environment",
            "deployment_environment_name",
            "deployment.environment",
            "deployment.environment.name",
        ),
        description="Labels that name the environment. Alerts of two environments never share an incident.",
    )
    scope_labels: dict[str, tuple[str, ...]] = Field(
        default={
            "cluster": ("cluster", "cluster_name", "ClusterName", "k8s_cluster_name", "k8s.cluster.name"),
            "namespace": (
                "namespace",
                "kubernetes_namespace",
                "Kubernetes namespace",
                "k8s_namespace_name",
                "k8s.namespace.name",
            ),
        },
        description="What else keeps services of one name apart, each with the labels that name it.",
    )
    instance_labels: tuple[str, ...] = Field(
        default=(
            "pod",
            "node",
            "host",
            "hostname",
            "Computer",
            "AppRoleInstance",
            "cloud/roleInstance",
            "instance",
            "container",
            "job_name",
            "persistentvolumeclaim",
            "mountpoint",
            "device",
            "queue",
            "topic",
            "consumergroup",
            "datname",
            "name",
            "resource",
            "handler",
            "route",
        ),
        description="Labels that tell an alert from its rule's others. Up to three are shown.",
    )
    default_severity: int = Field(
        default=3, ge=0, le=4, description="Severity of an alert that states none, from 0 (worst) to 4."
    )
    severity_labels: tuple[str, ...] = Field(
        default=("severity", "priority"),
        description="Alertmanager's and Grafana's labels that give the severity.",
    )
    severities: dict[str, Annotated[int, Field(ge=0, le=4)]] = Field(
        default={},
        description="Values of that label, over the built-in critical 1, error 2, warning 3 and info 4.",
    )
    rules: tuple[Rule, ...] = Field(
        default=(), description="Drop or downgrade alerts. The first rule that selects an alert decides."
    )
    heartbeat_names: tuple[str, ...] = Field(
        default=("Watchdog", "InfoInhibitor", "DeadMansSwitch"),
        description="Alerts that only show that alerting works, and so open nothing.",
    )
    heartbeats: dict[str, ExpectedHeartbeat] = Field(
        default={}, description="A heartbeat that must keep coming. If it stops, that is an incident."
    )
    grafana_secret: SecretStr | None = Field(
        default=None,
        min_length=1,
        description="Grafana's HMAC secret. Set, a signature is needed and no token is.",
    )
    grafana_previous_secret: SecretStr | None = Field(
        default=None, min_length=1, description="Also valid, in a rotation."
    )
    grafana_timestamp_header: str | None = Field(
        default=None, description="As in Grafana's contact point; stops replays."
    )
    entra_audiences: tuple[str, ...] = Field(
        default=(),
        description="For Azure Monitor's secure webhook: your app's id URI, or its client id for v2 tokens.",
    )
    entra_openid_url: str = Field(
        default="https://login.microsoftonline.com/common/v2.0/.well-known/openid-configuration",
        description="Where Entra publishes its signing keys.",
    )

    def severity_in(self, labels: Mapping[str, str]) -> int:
        word = first_of(by_name(labels), self.severity_labels).lower()
        own = {name.lower(): level for name, level in self.severities.items()}
        return own.get(word, SEVERITIES.get(word, self.default_severity))


def by_name(labels: Mapping[str, str]) -> dict[str, str]:
    """The labels that have a value, under their names in lower case."""
    return {name.strip().lower(): text for name, value in labels.items() if (text := value.strip())}


def first_of(named: Mapping[str, str], names: tuple[str, ...]) -> str:
    for name in names:
        if value := named.get(name.lower()):
            return value
    return ""
