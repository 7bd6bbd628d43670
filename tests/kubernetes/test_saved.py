import gzip

import pytest
from pydantic import ValidationError

from clients.kubernetes import KubernetesSettings, read_snapshot, saved
from clients.prompts import Prompts
from clients.telemetry import TelemetryError
from pipelines.incident.cases import Case, export_labelled, replay
from pipelines.incident.cluster import open_cluster, saved_cluster
from pipelines.incident.investigation import InvestigationSettings, Investigator
from pipelines.incident.investigation.sources import Sources
from pipelines.incident.questions.service import Questions
from tests.support.cluster import Cluster, alert, investigate


def crashing():
    return Cluster().cart.crashes("panic: nil map").cluster


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("zipped", [False, True])
async def test_a_snapshot_reads_alike_however_it_was_saved(tmp_path, encoding, zipped):
    for file in list(crashing().save(tmp_path).iterdir()):
        content = file.read_text().encode(encoding)
        file.unlink()
        file.with_suffix(".json.gz" if zipped else ".json").write_bytes(
            gzip.compress(content) if zipped else content
        )
    [first] = (await investigate(await saved_cluster(tmp_path), alert())).hypotheses
    assert (first.service, first.verdict, "nil map" in first.cause) == ("cart", "verified", True)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("cluster.json", b"apiVersion: v1", "not valid JSON"),
        ("cluster.json", b"[" * 100_000, "not valid JSON"),
        ("cluster.json", b"[]", "expected a List"),
        ("cluster.json", b'{"items": [{"kind": "Pod"}]}', "no metadata"),
        ("cluster.json.gz", gzip.compress(b"{}")[:-9], "not a whole gzip file"),
        ("cluster.json.gz", gzip.compress(b" " * 2**21), "over 1 MB"),
    ],
    ids=range(6),
)
async def test_a_bad_file_is_named_with_its_fault(tmp_path, monkeypatch, name, content, words):
    monkeypatch.setattr(saved, "MAX_FILE_BYTES", 2**20)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(TelemetryError, match=f"{name}: .*{words}"):
        await saved_cluster(tmp_path)


async def test_a_malformed_object_becomes_a_note(tmp_path):
    cluster = crashing()
    cluster.cart.pod["spec"]["containers"] = "main"
    found = await investigate(await saved_cluster(cluster.save(tmp_path)), alert())
    assert any("not as Kubernetes writes it" in note for note in found.notes)


def test_secrets_in_a_saved_file_are_dropped(tmp_path):
    cluster = Cluster()
    cluster.add("Secret", "keys")
    assert "Secret" not in read_snapshot(cluster.save(tmp_path)).objects


async def test_a_kind_that_was_not_saved_is_not_taken_to_be_missing(tmp_path):
    cluster = Cluster()
    cluster.items = [one for one in cluster.items if one["kind"] in ("Pod", "Node")]
    assert (await investigate(await saved_cluster(cluster.save(tmp_path)), alert())).hypotheses == []


@pytest.mark.parametrize(
    ("named", "configured", "blamed"),
    [("other", ["shop"], []), (None, ["other"], []), (None, ["shop"], ["cart"]), (None, [], ["cart"])],
)
async def test_it_reads_the_alerts_namespace_else_the_configured_ones(tmp_path, named, configured, blamed):
    source = open_cluster(KubernetesSettings(snapshot=crashing().save(tmp_path), namespaces=configured))
    assert [h.service for h in (await investigate(source, alert(namespace=named))).hypotheses] == blamed


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({}, "exactly one of"),
        ({"in_cluster": True, "snapshot": "."}, "exactly one of"),
        ({"url": "http://cluster.example"}, "https://"),
        ({"in_cluster": True, "context": "x"}, "needs a kubeconfig"),
        ({"in_cluster": True, "namespaces": ["a/b"]}, "pattern"),
    ],
)
def test_settings_name_exactly_one_cluster(given, words):
    with pytest.raises(ValidationError, match=words):
        KubernetesSettings(**given)


async def test_an_incident_is_diagnosed_on_its_card_and_replays_without_the_cluster(start, clock, tmp_path):
    cluster = crashing()
    cluster.cart.pod["status"]["conditions"][0]["lastTransitionTime"] = clock().isoformat()
    folder = cluster.save(tmp_path / "snapshot")
    pawl = await start(kubernetes={"snapshot": folder})
    labels = {"alertname": "Errors", "service": "web", "namespace": "shop", "severity": "critical"}
    firing = {"status": "firing", "labels": labels, "startsAt": clock().isoformat(), "fingerprint": "f"}
    payload = {"version": "4", "status": "firing", "groupKey": "g", "alerts": [firing]}
    [incident] = (await pawl.post("/v1/alerts/alertmanager", payload)).json["incidents"]
    await pawl.settle()
    await pawl.click("commander", incident, "hypothesis-right")
    assert await export_labelled(pawl.records, tmp_path / "cases") == 1
    (folder / "cluster.json").unlink()
    case = Case.model_validate_json((tmp_path / "cases" / incident / "case.json").read_bytes())
    again = await replay(case, InvestigationSettings(), None, Prompts())
    first, second = (
        [(h.service, h.cause, h.verdict) for h in i.hypotheses] for i in (case.investigation, again)
    )
    assert first == second
    assert (first[0][0], first[0][2]) == ("cart", "verified")


async def test_a_namespace_that_the_cluster_lacks_is_named(tmp_path):
    found = await investigate(await saved_cluster(crashing().save(tmp_path)), alert(namespace="store"))
    assert (found.hypotheses, found.recheck_at) == ([], None)
    assert "no workload in the alert's namespace, store" in found.notes[0]


async def test_a_question_finds_the_fault_whichever_check_its_words_fit(tmp_path):
    sources = Sources({"cluster": await saved_cluster(crashing().save(tmp_path))})
    investigator = Investigator(InvestigationSettings(), sources, None, Prompts(), lambda: alert().fired_at)
    for question in ("why is cart down?", "why is cart failing?", "is cart out of memory?"):
        answer = await Questions(investigator, None, Prompts()).answer(question, alert("web"), None, False)
        assert "nil map" in answer.sentences[0]
