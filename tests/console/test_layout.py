"""Rules that hold for every call graph and every chart."""

from datetime import UTC, datetime, timedelta
from itertools import combinations, pairwise

from hypothesis import given
from hypothesis import strategies as st

from bot.console.call_graph import HEIGHT, MOST_NODES, lay_out
from bot.console.charts import line_plot
from domain.chart import Mark

NAMES = st.sampled_from([*"abcdefg", "a service with a very long name, as some have"])
TIMES = st.integers(0, 10**8).map(
    lambda seconds: datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
)


@given(st.dictionaries(NAMES, st.lists(NAMES, unique=True)), st.none() | NAMES, st.none() | NAMES)
def test_boxes_never_overlap_and_the_marked_path_is_made_of_calls(calls, alerting, culprit):
    if (graph := lay_out(calls, alerting, culprit, ())) is None:
        assert not set(calls.get(alerting, ())) - {alerting}
        return
    for one, other in combinations(graph.nodes, 2):
        assert abs(one.y - other.y) >= HEIGHT or one.x + one.width < other.x or other.x + other.width < one.x
    assert all(one.x + one.width <= graph.width and one.y + HEIGHT <= graph.height for one in graph.nodes)
    assert all(callee in calls[caller] for caller, callee in pairwise(graph.path))
    assert sum(marked for _, marked in graph.edges) == max(len(graph.path) - 1, 0)
    assert graph.path[-1:] in ([], [culprit])
    if culprit in calls.get(alerting, ()):
        assert graph.path[0] == alerting


def test_a_large_graph_keeps_the_path_to_the_culprit():
    calls = {"edge": [f"service-{number}" for number in range(200)], "service-99": ["db"]}
    graph = lay_out(calls, "edge", "db", ())
    assert {one.name for one in graph.nodes} >= set(graph.path) == {"edge", "service-99", "db"}
    assert (len(graph.nodes), graph.left_out) == (MOST_NODES, 202 - MOST_NODES)


@given(st.lists(st.tuples(TIMES, st.floats(-1e12, 1e12)), min_size=1), st.lists(TIMES, max_size=3))
def test_a_chart_stays_within_its_frame(points, marks):
    plot = line_plot("Title", {"one": sorted(points)}, str, [Mark(at=at, label="Mark") for at in marks])
    assert all(0 <= x <= 100 and 0 <= y <= 100 for x, y in plot.lines["one"])
    assert all(0 <= x <= 100 for x, _ in plot.marks)
