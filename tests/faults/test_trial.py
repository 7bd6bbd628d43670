"""The short form of the fault test."""

from benchmarks.faults.trial import Plan, run_trial
from tests.support.kubernetes import api_server

LOST_WORK = "every acknowledged input is stored and finished"


async def test_two_replicas_on_azurite_lose_nothing_to_kills_and_faults(tmp_path, azurite_connection):
    result = await run_trial(Plan(inputs=80, kills=4, seconds=20), tmp_path, azurite_connection)
    assert result.violations == {}
    assert result.kills == 4
    assert result.after.acted_on
    assert {target for target, _ in result.inflicted} >= {"store", "teams"}


async def test_one_process_on_sqlite_loses_nothing_to_kills_and_faults(tmp_path):
    result = await run_trial(Plan(inputs=200, kills=5, seconds=20), tmp_path, None)
    assert result.violations == {}
    assert result.kills == 5
    assert result.after.acted_on
    assert {target for target, _ in result.inflicted} >= {"model", "teams", "webhook"}


async def test_no_mitigation_runs_twice_unapproved_or_on_a_changed_target(tmp_path):
    plan = Plan(inputs=36, kills=6, seconds=20, mix={"mitigate": 3, "click": 1})
    with api_server(tmp_path) as server:
        result = await run_trial(plan, tmp_path / "bots", None, kubernetes=server)
    assert result.violations == {}
    assert any(write.version for write in result.after.writes)
    assert any(sent.overtaken for sent in result.after.receipts.mitigations)


async def test_the_fault_test_fails_without_the_version_check(tmp_path, azurite_connection):
    plan = Plan(inputs=60, kills=0, seconds=0, mix={"alert": 1}, services=1, faults=False, patience=60)
    result = await run_trial(plan, tmp_path, azurite_connection, version_check=False)
    assert any("alerts (all, firing" in found for found in result.violations[LOST_WORK])
