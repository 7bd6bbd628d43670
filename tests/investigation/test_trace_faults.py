"""Whole investigations of traces that invite a wrong cause, or hide the right one."""

import re

import pytest

from pipelines.incident.investigation import Evidence, MemoryJournal
from tests.support.traces import SHOP, Service, Traces, always, diagnose, during, verified


async def findings(investigation, journal):
    evidence = Evidence.model_validate_json(await journal.get(investigation.bundle))
    return {(one.service, one.query): one for one in evidence.findings if one.abnormal}


def leads(investigation):
    return {one.service: one.reason for one in investigation.hypotheses if one.lead}


async def test_a_sampled_service_that_throws_is_not_called_unreachable(tmp_path):
    traces = Traces(SHOP, always("catalog", keeps_one_in=2), during("catalog", fails=0.4))
    assert verified(await diagnose(tmp_path, traces)) == [("catalog", "exceptions")]


async def test_a_bad_request_is_the_callers_fault(tmp_path):
    result = await diagnose(tmp_path, Traces(SHOP, during("checkout", asks_badly=0.4)))
    assert verified(result) == [("checkout", "refused-calls")]
    assert result.hypotheses[0].cause.startswith("checkout sends requests that catalog refuses")


async def test_nested_server_spans_count_once(tmp_path):
    nested, journal = [always(name, nested=True) for name in SHOP], MemoryJournal()
    traces = Traces(SHOP, *nested, during("db", ms=300))
    result = await diagnose(tmp_path, traces, journal=journal)
    assert verified(result) == [("catalog", "slow-dependencies")]
    found = await findings(result, journal)
    assert "self-time" not in {query for _, query in found}
    assert found["web", "latency"].row["RequestsNow"] == 120


async def test_a_delay_on_a_services_network_is_not_its_only_callees_fault(tmp_path):
    delay = during("checkout", delay_in=200, delay_out=200)
    result = await diagnose(tmp_path, Traces(SHOP, always("checkout", calls=("pricing",)), delay))
    assert verified(result) == [("checkout", "outbound-delay")]


async def test_a_delay_on_the_only_link_is_blamed_on_neither_end(tmp_path):
    traces = Traces(SHOP, always("web", calls=("pricing",)), during("web", delay_out=300))
    result = await diagnose(tmp_path, traces)
    assert verified(result) == []
    assert "could as well be on the side of web" in leads(result)["pricing"]


async def test_a_harmless_rise_in_cpu_does_not_outrank_exceptions(tmp_path):
    result = await diagnose(tmp_path, Traces(SHOP, during("checkout", fails=0.4), during("pricing", cpu=36)))
    assert verified(result) == [("checkout", "exceptions")]
    assert leads(result) == {
        "pricing": "The change is real, but nothing shows that pricing is slower for it."
    }


async def test_one_saturated_core_of_four_is_a_cause_when_requests_suffer(tmp_path):
    result = await diagnose(tmp_path, Traces(SHOP, during("pricing", cpu=25, ms=300)))
    assert verified(result) == [("pricing", "cpu")]


async def test_a_service_with_no_telemetry_is_not_given_anothers_cause(tmp_path):
    result = await diagnose(tmp_path, Traces(SHOP, during("catalog", fails=0.4)), "billing")
    assert verified(result) == []
    assert "nothing shows that billing depends on catalog" in leads(result)["catalog"]
    assert result.notes[0].startswith("billing is not in the telemetry")


async def test_a_steady_failure_rate_is_not_skipped_work(tmp_path):
    result = await diagnose(tmp_path, Traces(SHOP, always("catalog", fails=0.75)))
    assert result.hypotheses == []
    assert result.summary.startswith("Nothing abnormal")


async def test_failing_calls_to_a_new_address_are_the_cause(tmp_path):
    services = SHOP | {"db-typo": Service(traced=False, down=1)}
    result = await diagnose(tmp_path, Traces(services, during("catalog", calls=("db-typo",))))
    assert verified(result) == [("catalog", "failed-dependencies")]
    assert "db-typo, an address that it did not call before" in result.hypotheses[0].cause


async def test_a_fault_of_over_an_hour_is_compared_with_the_time_before_it(tmp_path):
    traces = Traces(SHOP, always("web", per_minute=3), during("catalog", since=130, fails=0.19), minutes=170)
    result = await diagnose(tmp_path, traces, minutes=130)
    assert verified(result) == [("catalog", "exceptions")]
    assert "the rate went from 0 to" in result.hypotheses[0].cause


async def test_a_fault_of_one_minute_has_the_figures_of_that_minute(tmp_path):
    busy = always("web", per_minute=48)
    result = await diagnose(
        tmp_path, Traces(SHOP, busy, during("catalog", since=4, until=3, fails=1 / 3), minutes=15)
    )
    assert verified(result) == [("catalog", "exceptions")]
    figures = re.search(
        r"to ([\d.]+) per 100 requests, between 11:56 and 11:57 UTC", result.hypotheses[0].cause
    )
    assert 20 < float(figures[1]) < 50


async def test_a_librarys_span_inside_the_process_is_not_an_outside_service(tmp_path):
    traces = Traces(SHOP, always("db", kind="InProc | Microsoft.Storage"), during("db", ms=300))
    assert verified(await diagnose(tmp_path, traces)) == [("catalog", "self-time")]


async def test_a_change_that_began_after_the_symptom_is_a_lead(tmp_path):
    result = await diagnose(tmp_path, Traces(SHOP, during("web", ms=500), during("pricing", since=6, ms=900)))
    assert verified(result) == [("web", "self-time")]
    assert leads(result)["pricing"] == "The change is real, but it began 4 min after the symptom."


async def test_failures_off_the_symptoms_path_are_a_lead(tmp_path):
    harmless = always("pricing", optional=True), during("pricing", fails=0.6)
    result = await diagnose(tmp_path, Traces(SHOP, *harmless, during("web", fails=0.3, throws=False)))
    assert verified(result) == [("web", "failed-requests")]
    assert "nothing shows that it adds to the extra failures in web" in leads(result)["pricing"]


async def test_a_change_too_small_for_the_symptom_is_a_lead(tmp_path):
    result = await diagnose(tmp_path, Traces(SHOP, during("db", ms=2000), during("pricing", ms=100)))
    assert verified(result) == [("catalog", "slow-dependencies")]
    assert "it accounts for only 4% of the extra time in web" in leads(result)["pricing"]


async def test_a_change_that_something_below_explains_is_no_cause(tmp_path):
    journal = MemoryJournal()
    result = await diagnose(tmp_path, Traces(SHOP, during("db", fails=0.4)), journal=journal)
    assert verified(result) == [("catalog", "failed-dependencies")]
    found = await findings(result, journal)
    for caller in ("web", "checkout"):
        assert found[caller, "failed-requests"].shortfall == "catalog accounts for it"


async def test_one_change_in_two_services_with_no_symptom_is_a_lead_in_both(tmp_path):
    result = await diagnose(tmp_path, Traces(SHOP, during("catalog", cpu=90), during("pricing", cpu=80)))
    assert verified(result) == []
    assert "pricing changed in the same way" in leads(result)["catalog"]
    assert "catalog changed in the same way" in leads(result)["pricing"]


@pytest.mark.parametrize("since", [10, 6])
async def test_failures_that_callers_ignore_do_not_hide_the_callers_own(tmp_path, since):
    ignored = always("pricing", optional=True), during("pricing", since=since, fails=0.9)
    traces = Traces(SHOP, *ignored, during("checkout", since=since, fails_last=0.3))
    result = await diagnose(tmp_path, traces)
    assert verified(result) == [("checkout", "exceptions")]
    assert "nothing shows that it adds to the extra failures in web" in leads(result)["pricing"]


async def test_slowness_that_nobody_waits_for_is_a_lead(tmp_path):
    traces = Traces(SHOP, always("pricing", awaited=False), during("pricing", ms=3000))
    result = await diagnose(tmp_path, traces)
    assert verified(result) == []
    assert "web is no slower for it" in leads(result)["pricing"]


async def test_an_outage_in_part_of_the_window_has_the_figures_of_that_part(tmp_path):
    result = await diagnose(tmp_path, Traces(SHOP, during("pricing", since=5, down=1)))
    assert verified(result) == [("pricing", "unanswered-calls")]
    assert "from 0% to 100%, since 11:55 UTC" in result.hypotheses[0].cause
