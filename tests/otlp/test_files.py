import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clients.telemetry import Kql, TelemetryError
from clients.telemetry.folder import FolderTelemetry
from clients.telemetry.otlp import files
from clients.telemetry.otlp.rows import Rows
from tests.otlp.messages import span, traces

ONE, TWO, THREE = (traces(span({"note": 'é {"a": 1}'}, name=name)) for name in ("one", "two", "three"))
NAMES = Kql("AppRequests | project Name | order by Name asc")


def lines(*messages):
    return "".join(json.dumps(message) + "\n" for message in messages).encode()


def pretty(*messages):
    return "\n".join(json.dumps(message, indent=2) for message in messages).encode()


async def names(source):
    return [name for [name] in (await source.query(NAMES)).rows]


@pytest.mark.parametrize(
    "saved",
    [
        {"traces.jsonl": lines(ONE, TWO)},
        {"logs.json": lines(ONE, TWO).rstrip()},
        {"out": b"\xef\xbb\xbf" + lines(ONE, {}, TWO).replace(b"\n", b"\r\n\r\n")},
        {"t-2026-03-04T12-00-00.000.json.gz": gzip.compress(lines(ONE)), "collector/t.json": lines(TWO)},
        {"t.json.1": lines(ONE, TWO), "t.json.1.gz": gzip.compress(lines(ONE, TWO))},
        {"t.json": pretty(ONE, TWO)},
        {"t.json": pretty([ONE, TWO])},
        {"t.json": lines([ONE, TWO])},
        {"t.json": pretty(ONE, TWO, THREE)[:-200]},
        {"t.json": lines(ONE, TWO, THREE)[:-40]},
        {"t.json": lines(ONE, THREE)[:-40] + lines(TWO)},
        {"t.gz": gzip.compress(lines(ONE, TWO, THREE))[:-20]},
        {"t.json": lines(ONE), "AppRequests.csv": b"TimeGenerated,AppRoleName,Name\n2026-03-04,web,two\n"},
    ],
)
async def test_the_same_spans_however_they_were_saved(tmp_path, saved):
    for name, content in saved.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    assert await names(FolderTelemetry(tmp_path)) == ["one", "two"]


async def test_other_files_are_passed_over(tmp_path):
    (tmp_path / "logs.json").write_text(json.dumps({"collector-0": json.dumps(ONE)}))
    (tmp_path / "cluster.json.gz").write_bytes(gzip.compress(b'{"items": []}'))
    (tmp_path / "alert.json").write_text('{"alerts": [')
    (tmp_path / "broken.gz").write_bytes(b"\x1f\x8b\x00")
    (tmp_path / "empty.json").touch()
    assert await FolderTelemetry(tmp_path).load() == 0


@pytest.mark.parametrize(
    ("line", "says"),
    [(b'{"resourceSpans": [{"a" 1}]}\n', "not valid JSON"), (b'{"resourceSpans": [3]}\n', "not OTLP")],
)
async def test_a_bad_line_is_named(tmp_path, line, says):
    (tmp_path / "t.json").write_bytes(lines(ONE) + line + lines(TWO))
    with pytest.raises(TelemetryError, match=f"t.json: line 2: {says}"):
        await FolderTelemetry(tmp_path).load()


async def test_a_file_is_followed_as_it_grows_rotates_and_starts_again(tmp_path, monkeypatch):
    source, path, added, add = FolderTelemetry(tmp_path), tmp_path / "t.json", [], Rows.add
    monkeypatch.setattr(Rows, "add", lambda rows, message: added.append(message) or add(rows, message))
    path.write_bytes(lines(ONE, TWO)[:-30])
    assert await names(source) == ["one"]
    path.write_bytes(lines(ONE, TWO))
    assert await names(source) == ["one", "two"]
    assert added == [ONE, TWO]
    path.rename(tmp_path / "t-1.json")
    path.write_bytes(lines(THREE))
    assert await names(source) == ["one", "three", "two"]
    (tmp_path / "t-1.json").write_bytes(lines(TWO, THREE, TWO))
    assert await names(source) == ["three", "two"]


def test_a_cut_at_any_place_loses_only_that_message():
    for whole in (json.dumps(ONE), json.dumps(ONE, indent=1)):
        for cut in range(len(whole)):
            assert list(files._messages(whole[:cut])) == []
            assert list(files._messages(whole[:cut] + json.dumps(TWO))) == [TWO]


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["key", "value", "stringValue", "code", "name"]), inner, max_size=3)
    ),
    max_leaves=6,
)


@settings(max_examples=150)
@given(st.sampled_from([*span(), "events", "traceState", "parentSpanId"]), ANY_JSON)
def test_a_field_of_any_type_costs_at_most_its_own_span(field, value):
    rows = Rows()
    rows.add(traces(span(), span() | {field: value}))
    batch = rows.batch()
    kept = sum(len(json.loads(batch.tables.get(t, ["[]"])[0])) for t in ("AppRequests", "AppDependencies"))
    assert (kept + batch.rejected.total(), kept >= 1) == (2, True)
