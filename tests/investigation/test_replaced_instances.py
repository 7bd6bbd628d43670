"""An instance is compared with those that serve beside it, not with the one that it replaced."""

from datetime import timedelta

import pytest

from clients.telemetry.folder import FolderTelemetry
from pipelines.incident.investigation import Catalog
from pipelines.incident.investigation.window import Window
from tests.support.investigation import NOW

WINDOW = Window(baseline_start=NOW - timedelta(hours=1), start=NOW - timedelta(minutes=10), end=NOW)


@pytest.mark.parametrize(("old_serves_until", "unwell"), [(0, ["new"]), (230, [])])
async def test_a_failing_instance_is_unwell_only_beside_a_healthy_one(tmp_path, old_serves_until, unwell):
    lives = [("old", range(old_serves_until, 600, 5), "true"), ("new", range(0, 240, 5), "false")]
    rows = [
        f"{(NOW - timedelta(seconds=ago)).isoformat()},web,{name},{name}{ago},{name}{ago},20,{success}\n"
        for name, life, success in lives
        for ago in life
    ]
    header = "TimeGenerated,AppRoleName,AppRoleInstance,Id,OperationId,DurationMs,Success\n"
    (tmp_path / "AppRequests.csv").write_text(header + "".join(rows))
    query = Catalog().get("instances")
    table = await FolderTelemetry(tmp_path).query(query.bind({}, WINDOW, (), ""))
    assert [row["Instance"] for row in table.records() if query.test.judge(row)] == unwell
