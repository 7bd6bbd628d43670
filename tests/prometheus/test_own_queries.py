"""A team's own PromQL files, and the values that go into them."""

import json
import re
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from clients.prometheus.promql import fill
from clients.telemetry import TelemetryError
from pipelines.incident.investigation import Catalog
from tests.prometheus.worlds import AWKWARD
from tests.support.metrics import END

QUERY = """
id = "backlog"
description = "Messages that wait."
parameters.queue.type = "name"
test = {confirm = ["Spreads >= 4", "Now >= 2 * Before"], figures = "from {Before} to {Now}"}
rule = {claim = "{Service} has a backlog", action = "ScaleOut", weight = 60, size = "Now"}
[promql]
label = "app"
"""
DEPTH = "sum by (app) (queue_depth{app=~$service, queue=~$queue, $place})  # it's $free"
TEXTS = st.text(max_size=12) | st.lists(st.sampled_from([*AWKWARD, *"\"'`\\{}#,\0\ufffd\u2028"])).map("".join)


def written(folder, value, more=""):
    (folder / "backlog.toml").write_text(f"{QUERY}{more}\nvalue = '''{value}'''")
    return [folder]


def evaluated(url, expression):
    form = urlencode({"query": expression, "time": END.timestamp()}).encode()
    with urlopen(f"{url}/api/v1/query", form, timeout=30) as reply:
        return json.load(reply)["data"]["result"]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(text=TEXTS.filter(bool))
@example(text="\ufffd\U0001f600\x7f")
def test_any_text_stays_one_value_in_a_real_prometheus(prometheus, text):
    assert evaluated(prometheus, fill("$queue", {"queue": text}, {}, 60))[1] == text
    for operator in ("=", "=~", "=~ # why\n"):
        found = evaluated(prometheus, fill(f"queue_depth{{queue{operator}$queue}}", {"queue": text}, {}, 60))
        assert [one["metric"]["queue"] for one in found] == [text] * (text in AWKWARD)


@pytest.mark.parametrize("queue", AWKWARD)
async def test_a_parameter_picks_its_own_series_only(ask, prometheus, tmp_path, queue):
    table = await ask(prometheus, "healthy", "backlog", {"queue": queue}, written(tmp_path, DEPTH))
    assert [row["Before"] for row in table.records()] == [2 ** AWKWARD.index(queue)]


async def test_an_own_rule_is_verified_for_the_alerting_service_and_a_lead_where_unfelt(
    investigate, tmp_path
):
    own = await investigate("healthy", written(tmp_path, DEPTH), service="cart")
    below = await investigate("healthy", [tmp_path])
    assert (own.hypotheses[0].query, own.hypotheses[0].verdict) == ("backlog", "verified")
    assert (below.hypotheses[0].query, below.hypotheses[0].lead) == ("backlog", True)


@pytest.mark.parametrize(
    ("value", "more", "message"),
    [
        ('up{job="$queue"}', "", "write $queue without quotes"),
        ("up{job=~`x$queue`}", "", "write $queue without quotes"),
        ('up{job="x, a=$queue}', "", 'a " stands alone'),
        ("up{job=$qeue}", "", "$qeue is no parameter"),
        ("2 * $requests", "", "$requests must stand alone"),
        ("$increase(sum(up))", "", "takes one counter"),
        ("up", 'read = "share"', "takes value and per"),
    ],
)
def test_a_file_that_cannot_be_filled_in_safely_is_refused(tmp_path, value, more, message):
    with pytest.raises(ValueError, match=rf"backlog\.toml: .*{re.escape(message)}"):
        Catalog(written(tmp_path, value, more))


@pytest.mark.parametrize(
    ("value", "message"), [("sum(", "parse error"), ("sum(queue_depth)", "no label app")]
)
async def test_a_query_that_cannot_be_read_says_why(ask, prometheus, tmp_path, value, message):
    with pytest.raises(TelemetryError, match=message):
        await ask(prometheus, "healthy", "backlog", folders=written(tmp_path, value))
