from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.demo.alerts import azure_alert
from domain.alert import Alert
from handlers.alerts import alertmanager, azure_monitor
from handlers.alerts.fields import NAME_LIMIT, UNKNOWN_TIME
from handlers.alerts.settings import AlertSettings

GROUP = "/subscriptions/s1/resourceGroups/Shop/providers"
STATE = "job=kube-state-metrics service=obs-kube-state-metrics instance=10.0.0.9:8080"
OWN_POD = "pod=obs-kube-state-metrics-5d8f7c9b6-x2x4z container=kube-state-metrics"


def pairs(text):
    return dict(pair.split("=", 1) for pair in text.split())


def read(labels="", source="alertmanager", settings=None, envelope=None, **fields):
    labels = pairs(labels) if isinstance(labels, str) else labels
    entry = {"status": "firing", "labels": {"alertname": "Down"} | labels, "startsAt": "2026-03-01T03:00:00Z"}
    payload = {"alerts": [entry | fields], **(envelope or {})}
    [alert] = alertmanager.parse(source, payload, AlertSettings(**settings or {}))
    return alert


def azure(context, target, items=(), properties=None, **essentials):
    body = azure_alert("unused", rule="Rule")
    body["data"]["essentials"] |= {"alertTargetIDs": [target], "configurationItems": list(items)} | essentials
    body["data"] |= {"alertContext": context, "customProperties": properties}
    return azure_monitor.parse(body)[0]


def test_an_alert_keeps_its_key_whenever_it_started():
    first, later = read(fingerprint="f1"), read(fingerprint="f1", startsAt="2026-03-02T00:00:00Z")
    assert first.key == later.key
    assert len({first.key, read(fingerprint="f2").key, read(source="grafana", fingerprint="f1").key}) == 3


def test_the_former_key_is_the_one_that_the_first_release_stored():
    start = "2026-03-01T03:00:00.123456789+01:00"
    assert read(fingerprint="f1", startsAt=start).former_key == "01d647b50d6d1cf91a8c1168a489cc7a"
    assert read({"port": 80}, startsAt=start).former_key == "dc9a8668339b839bdb9607179ba8b3f5"


@pytest.mark.parametrize(
    "start", ["0001-01-01T00:00:00Z", "0001-01-01T00:00:00+01:00", "9999-12-31T23:59:59-05:00", "", None]
)
def test_an_absurd_start_is_unknown(start):
    assert read(startsAt=start).fired_at == UNKNOWN_TIME
    alert = azure({"condition": {"windowSize": "PT5M"}}, GROUP, firedDateTime=start)
    assert (alert.fired_at, alert.window_start) == (UNKNOWN_TIME, None)


def test_a_start_in_the_far_future_is_kept():
    assert read(startsAt="9999-01-01T00:00:00Z").fired_at == datetime(9999, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("labels", "service", "instance"),
    [
        ("job=orders instance=orders-1:80", "orders", "orders-1:80"),
        ("service=mailer queue=outbox team=blue", "mailer", "outbox"),
        ("zone=us-1 team=blue", None, "zone=us-1"),
        (f"{STATE} pod=cart-api-6c9d7f5b8-x7k2p container=app", "cart-api", "cart-api-6c9d7f5b8-x7k2p, app"),
        (f"{STATE} pod=indexer-0", "indexer", "indexer-0"),
        (f"{STATE} pod=fluent-bit-x7k2p", "fluent-bit", "fluent-bit-x7k2p"),
        (f"{STATE} pod=order-gateway-x7k2p", "order-gateway", "order-gateway-x7k2p"),
        (f"{STATE} pod=order-cache", "order-cache", "order-cache"),
        (f"{STATE} pod=backup-29471230-x7k2p", "backup", "backup-29471230-x7k2p"),
        (f"{STATE} {OWN_POD} deployment=cart", "cart", ""),
        (f"{STATE} {OWN_POD} statefulset=pg-15", "pg-15", ""),
        (f"{STATE} {OWN_POD} job_name=backup-29471230", "backup", "backup-29471230"),
        (f"{STATE} {OWN_POD} node=aks-1", None, "aks-1"),
        (f"{STATE} {OWN_POD} exported_pod=web-0", "web", "web-0"),
        ("job=kube-state-metrics service=checkout pod=web-0", "checkout", "web-0"),
        ("job=kubelet service=obs-kubelet node=n1 persistentvolumeclaim=data", "data", "n1, data"),
        ("job=kubelet node=n1 instance=10.0.0.4:10250", None, "n1"),
        ("job=node-exporter pod=node-exporter-x7k2p instance=db1:9100 mountpoint=/", None, "db1:9100, /"),
        ("job=node instance=db1", None, "db1"),
        ("job=node-api", "node-api", ""),
        ("job=invoice-exporter", "invoice-exporter", ""),
        ("job=blackbox instance=https://shop.example/up", "shop.example", "https://shop.example/up"),
        ("job=kubernetes-pods app=cart", "cart", ""),
        ("container=app pod=cart-6c9d7f5b8-x7k2p", "cart", "cart-6c9d7f5b8-x7k2p, app"),
    ],
)
def test_the_service_is_the_workload_and_never_its_exporter(labels, service, instance):
    alert = read(labels)
    assert (alert.service, alert.instance) == (service, instance)


def test_environment_and_scope_come_from_labels_that_are_settings():
    alert = read("ENV=prod k8s_cluster_name=eu-1 namespace=shop region=west")
    assert (alert.environment, alert.scope) == ("prod", {"cluster": "eu-1", "namespace": "shop"})
    assert (alert.labels["environment"], alert.labels["cluster"]) == ("prod", "eu-1")
    own = {"environment_labels": ["tier"], "scope_labels": {"region": ["region"]}}
    alert = read("env=prod tier=gold namespace=shop region=west", settings=own)
    assert (alert.environment, alert.scope) == ("gold", {"region": "west"})


def test_an_alert_with_none_of_the_labels_has_no_environment_or_scope():
    for alert in (read("service=cart"), azure({}, f"{GROUP}/Microsoft.Web/sites/cart")):
        assert (alert.service, alert.environment, alert.scope) == ("cart", None, {})


@pytest.mark.parametrize("items", [[], ["orders"]])
def test_databases_of_one_name_differ_by_their_server(items):
    alerts = [azure({}, f"{GROUP}/Microsoft.Sql/servers/{one}/databases/orders", items) for one in "AB"]
    assert [(one.service, one.scope) for one in alerts] == [("orders", {"parent": one}) for one in "ab"]
    assert alerts[0].labels["resource_group"] == "shop"


@pytest.mark.parametrize(
    "target", ["Microsoft.Monitor/accounts/metrics", "Microsoft.ContainerService/managedClusters/eu-1"]
)
def test_azures_prometheus_alerts_are_read_like_alertmanagers(target):
    notes = {"description": "Disk is full", "runbook_url": "https://wiki.example/disk", "fix": "Rotate logs"}
    context = {"expression": "x", "labels": pairs("job=node cluster=eu-1 instance=n1"), "annotations": notes}
    alert = azure(context, f"{GROUP}/{target}")
    assert (alert.service, alert.scope, alert.instance) == (None, {"cluster": "eu-1"}, "n1")
    assert (alert.description, alert.runbook, alert.facts["fix"]) == tuple(notes.values())


def service_health(tracking_id, stage):
    properties = {"trackingId": tracking_id, "stage": stage}
    context = {"operationName": "Microsoft.ServiceHealth/incident/action", "properties": properties}
    return azure(context | {"status": "Active"}, "/subscriptions/s1")


def resource_health(name, status, health):
    properties = {"currentHealthStatus": health}
    context = {"operationName": "Microsoft.Resourcehealth/healthevent/action", "properties": properties}
    return azure(context | {"status": status}, f"{GROUP}/Microsoft.Compute/virtualMachines/{name}")


def test_a_health_events_recovery_notice_resolves_it():
    for outage, recovery, other in [
        (service_health("A", "Active"), service_health("A", "Resolved"), service_health("B", "Active")),
        (
            resource_health("vm1", "Active", "Unavailable"),
            resource_health("VM1", "Updated", "Available"),
            resource_health("vm2", "Active", "Degraded"),
        ),
    ]:
        assert (outage.firing, recovery.firing, other.firing) == (True, False, True)
        assert outage.key == recovery.key != other.key
        assert outage.former_key not in (None, outage.key)


def test_a_rule_that_grafana_cannot_evaluate_keeps_its_name_and_error():
    alert = read("alertname=DatasourceError rulename=Backups", "grafana", annotations={"Error": "timed out"})
    assert (alert.rule, alert.title) == ("Backups", "Backups: its query failed")
    assert (alert.facts["Error"], alert.labels["alertname"]) == ("timed out", "DatasourceError")


def test_links_become_links_and_other_annotations_facts():
    notes = {"runbook_url": "http://wiki/ändern", "dashboard": "ask the DBA", "fix": "Renew", "__uid__": "x"}
    alert = read({f"l{n}": "v" for n in range(80)}, annotations=notes, generatorURL="http://prom:9090/graph")
    assert (alert.runbook, alert.link) == ("http://wiki/%C3%A4ndern", "http://prom:9090/graph")
    assert list(alert.facts.items())[:3] == [("dashboard", "ask the DBA"), ("fix", "Renew"), ("l0", "v")]
    assert (alert.dashboard, len(alert.labels)) == (None, 50)


@pytest.mark.parametrize("url", ["javascript:alert(1)", "http://a:b@c.example", "http://c.example/?sig=x1"])
def test_a_link_that_is_unsafe_is_no_link(url):
    alert = read(annotations={"runbook_url": url}, generatorURL=url, dashboardURL=url)
    assert (alert.runbook, alert.link, alert.dashboard) == (None, None, None)


def test_grafanas_relative_links_are_completed():
    alert = read(
        source="grafana", envelope={"externalURL": "https://g.example/"}, panelURL="/d/a?viewPanel=1"
    )
    assert alert.dashboard == "https://g.example/d/a?viewPanel=1"


@pytest.mark.parametrize("name", ["wg-quick@wg{}.service", "x" * 3000 + "{}", "db password=hunter{}"])
def test_neither_redaction_nor_shortening_merges_names(name):
    labels = ("service", "alertname", "env", "cluster", "instance")
    one, two = (read(dict.fromkeys(labels, name.format(number))) for number in (1, 2))
    for field in ("service", "rule", "environment", "scope", "instance"):
        assert getattr(one, field) != getattr(two, field)
    assert len(one.service) <= NAME_LIMIT
    assert "hunter" not in one.model_dump_json()


def test_a_label_whose_name_marks_a_secret_is_hidden_everywhere():
    assert "hunter2" not in read("api_key=hunter2", annotations={"password": "hunter2"}).model_dump_json()


NAMES = st.sampled_from(["job", "pod", "service", "instance", "env", "runbook_url", "rulename"]) | st.text()
VALUES = st.none() | st.booleans() | st.integers() | st.text() | st.lists(st.integers(), max_size=2)
TIMES = st.none() | st.builds("{}{}".format, st.datetimes(), st.sampled_from(["Z", "+14:00", "-12:00", ""]))


@given(st.dictionaries(NAMES, VALUES), st.none() | st.dictionaries(NAMES, VALUES), TIMES, TIMES)
def test_no_labels_annotations_or_times_lose_an_alert(labels, notes, start, end):
    alert = read(labels, annotations=notes, startsAt=start, endsAt=end, status="resolved")
    assert alert.resolved_at >= alert.fired_at >= UNKNOWN_TIME
    assert Alert.model_validate_json(alert.model_dump_json()) == alert


def test_a_resource_group_can_stand_for_the_environment():
    payload = azure_alert("cart")
    [alert] = azure_monitor.parse(payload, AlertSettings(environment_labels=["resource_group"]))
    assert alert.environment == alert.labels["resource_group"] == "shop"
