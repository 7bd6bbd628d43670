import json

from domain.incident import Incident
from store.change import partition_of
from store.contract import Write
from store.records import RECORD


async def test_fields_of_a_later_release_survive_a_change_and_stay_out_of_the_api(pawl):
    incident_id = await pawl.alert(severity=3)
    await pawl.settle()
    stored = json.loads((await pawl.records.row(Incident, incident_id)).value)
    stored["rota"] = {"tier": 2}
    stored["alert"]["region"] = "north"
    await pawl.records.store.commit(
        partition_of(Incident, incident_id), [Write(RECORD, json.dumps(stored).encode())]
    )

    await pawl.click("commander", incident_id, "acknowledge")

    after = json.loads((await pawl.records.row(Incident, incident_id)).value)
    assert (after["rota"], after["alert"]["region"]) == ({"tier": 2}, "north")
    shown = await pawl.get(f"/v1/incidents/{incident_id}")
    assert shown["state"] == "acknowledged"
    assert "rota" not in shown
