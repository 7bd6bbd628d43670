"""What can drift between the deployment files and the code. Nothing here reaches Azure."""

import json
import re
import tomllib
from uuid import uuid4

import pytest

from bot.settings import ServerSettings, load_settings
from bot.worker import WorkerSettings
from tests.support.tools import ROOT

DEPLOY = ROOT / "deploy"
APP, MAIN, DOCKERFILE = ((DEPLOY / name).read_text() for name in ("pawl.bicep", "main.bicep", "Dockerfile"))
EVERY_TEMPLATE = "\n".join(file.read_text() for file in DEPLOY.rglob("*.bicep"))
SETUP = (ROOT / "docs" / "setup.md").read_text()
OUTPUTS = set(re.findall(r"^output (\w+)", MAIN, re.M))
PORT = ServerSettings().port


@pytest.fixture
def ids(monkeypatch):
    """Sets the variables that the image and the container app set."""
    ids = {name: str(uuid4()) for name in ("bot", "reader", "tenant", "workspace", "alerts")}
    evaluated = {
        "string(port)": str(PORT),
        "'false'": "false",
        "bot.properties.clientId": ids["bot"],
        "reader.properties.clientId": ids["reader"],
        "tenant().tenantId": ids["tenant"],
        "storageAccount": "pawlabc123",
        "customerId": ids["workspace"],
        "string(audiences)": json.dumps([f"api://{ids['alerts']}", ids["alerts"]]),
    }
    for name, value in re.findall(r"(PAWL_\w+)=(\S+)", DOCKERFILE):
        monkeypatch.setenv(name, value)
    for name, expression in re.findall(r"(PAWL_\w+): (.+)", APP):
        [value] = [value for ending, value in evaluated.items() if expression.endswith(ending)]
        monkeypatch.setenv(name, value)
    return ids


def test_every_variable_of_the_deployment_is_a_setting(ids):
    settings = load_settings(DEPLOY / "settings" / "pawl.toml")
    assert (settings.server.host, settings.server.port) == ("0.0.0.0", PORT)
    assert (str(settings.teams.app_id), str(settings.teams.tenant_id)) == (ids["bot"], ids["tenant"])
    assert (settings.store.account, settings.store.client_id) == ("pawlabc123", ids["bot"])
    assert (settings.telemetry.workspace_id, settings.telemetry.client_id) == (
        ids["workspace"],
        ids["reader"],
    )
    assert not settings.server.public_metrics
    assert ids["alerts"] in settings.alerts.entra_audiences


def test_the_commented_examples_load_with_the_secrets_that_the_page_names(ids, monkeypatch, tmp_path):
    written = (DEPLOY / "settings" / "pawl.toml").read_text()
    written = re.sub(r"^# (?=\[|\w+ = )", "", written, flags=re.M)
    (tmp_path / "pawl.toml").write_text(
        written.replace("approver = []", f'approver = ["{uuid4()}", "{uuid4()}"]')
    )
    for name in re.findall(r'"(PAWL_\w+)": "', SETUP):
        monkeypatch.setenv(name, "from-the-vault" * 3)
    settings = load_settings(tmp_path / "pawl.toml")
    workflow = settings.workflows["invoices"]
    assert {settings.model.client_id, workflow.actor.client_id, workflow.auditor.client_id} < OUTPUTS


async def test_the_probes_and_endpoints_are_routes_of_the_bot(pawl):
    probes = set(re.findall(r"httpGet: { path: '(.+?)'", APP))
    assert probes == {"/healthz", "/readyz"}
    for path in probes:
        assert (await pawl.request("GET", path, token=None)).status == 200
    called = re.findall(r"'\$\{url\}(.+?)'", EVERY_TEMPLATE)
    assert [(await pawl.post(path, {}, token=None)).status for path in called] == [401, 401]


def test_two_replicas_get_time_to_drain():
    grace = int(re.search(r"terminationGracePeriodSeconds: (\d+)", APP)[1])
    assert grace >= WorkerSettings().drain_seconds + 15
    assert "minReplicas: 2" in APP
    assert f"var port = {PORT}" in APP
    assert f"EXPOSE {PORT}" in DOCKERFILE


def test_no_key_is_listed_or_allowed():
    assert not re.search(r"list(Keys|Credentials|Secrets)|sharedKey:|@secure", EVERY_TEMPLATE)
    for line in ("allowSharedKeyAccess: false", "adminUserEnabled: false", "useAadAuth: true"):
        assert line in EVERY_TEMPLATE


@pytest.mark.parametrize("template", ["main", "pawl"])
def test_every_parameter_has_a_source(template):
    declared = re.findall(r"^param (\w+) \w+( =)?", (DEPLOY / f"{template}.bicep").read_text(), re.M)
    text = (DEPLOY / f"{template}.parameters.json").read_text()
    given = json.loads(text)["parameters"].keys()
    assert {name for name, default in declared if not default} <= given <= {name for name, _ in declared}
    from_azd = {"AZURE_ENV_NAME", "AZURE_LOCATION", "AZURE_PRINCIPAL_ID", "SERVICE_PAWL_IMAGE_NAME"}
    from_the_page = set(re.findall(r"azd env set (\w+)", SETUP))
    assert set(re.findall(r"\$\{(\w+)\}", text)) <= from_azd | from_the_page | OUTPUTS


def test_the_page_reads_only_what_the_template_outputs():
    assert set(re.findall(r"azd env get-value (\w+)", SETUP)) <= OUTPUTS
    assert not [name for name in OUTPUTS if name.startswith("PAWL_")]


def test_the_image_gets_every_package_and_does_not_run_as_root():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = {
        *project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"],
        project["project"]["readme"],
    }
    assert needed <= set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.M))
    assert re.search(r'"\.\[(\w+)\]"', DOCKERFILE)[1] in project["project"]["optional-dependencies"]
    assert int(re.findall(r"^USER (\d+)", DOCKERFILE, re.M)[-1]) > 0


def test_the_image_needs_no_docker_hub_and_trusts_the_usual_authorities():
    stages = DOCKERFILE.split("\nFROM ")[1:]
    assert stages
    assert all(one.startswith("mcr.microsoft.com/") and "ca-certificates" in one for one in stages)


def test_the_container_app_reads_the_mounted_settings_and_restarts_when_they_change():
    folder, name = (
        re.search(one, APP)[1] for one in (r"mountPath: '(.+?)'", r"secretRef: '.+', path: '(.+?)'")
    )
    assert f"name: 'PAWL_CONFIG', value: '{folder}/{name}'" in APP
    assert "value: uniqueString(settingsFile)" in APP
