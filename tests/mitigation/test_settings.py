"""A runbook that could not be run as written is refused at the start, by its key."""

import re
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.demo.own_settings import read_own_settings
from bot.doctor import diagnose_offline
from bot.draft_settings import check_draft
from bot.settings import BadSettings, merged
from pipelines.mitigation.parameters import Parameter
from tests.support.mitigation import ANYWHERE
from tests.support.tools import ROOT

PEOPLE = {"roles": {"commander": [{"id": "c0000000-0000-4000-8000-000000000001", "name": "Commander"}]}}
CLUSTER = {"kubeconfig": "actor", "namespaces": ["shop"], "do": "restart"}
WEBHOOK = {"url": "https://flags.example/", "changes": "on → off"}
DOCUMENTED = "\n".join(re.findall(r"```toml\n(.*?)```", (ROOT / "docs/runbooks.md").read_text(), re.S))


@pytest.mark.parametrize(
    ("runbook", "more", "said"),
    [
        ({}, {}, "exactly one of kubernetes, container_app and webhook"),
        ({"kubernetes": CLUSTER, "class": "irreversible", "autonomy": {}}, {}, "only a reversible"),
        ({"kubernetes": CLUSTER, "class": "irreversible"}, {}, "mitigations.irreversible.approval"),
        ({"kubernetes": CLUSTER | {"do": "scale"}}, {}, "parameters.replicas"),
        ({"kubernetes": CLUSTER, "autonomy": {}, "answers": []}, {}, "autonomy needs answers"),
        ({"kubernetes": CLUSTER, "services": []}, {}, "runbooks.one.services"),
        ({"kubernetes": CLUSTER, "title": "Fix {sevrice}"}, {}, "{sevrice} is not one of"),
        ({"kubernetes": CLUSTER}, {"kubernetes": {"kubeconfig": "actor"}}, "acting needs another"),
        ({"kubernetes": CLUSTER}, {"mitigations": {"reversible": {"role": "sre"}}}, "has no members"),
        ({"webhook": WEBHOOK, "parameters": {"n": {"type": "integer"}}}, {}, "a minimum and a maximum"),
        ({"webhook": WEBHOOK | {"changes": ""}}, {}, "either changes or preview"),
    ],
)
def test_a_fault_is_named(runbook, more, said):
    with pytest.raises(BadSettings, match=re.escape(said)):
        check_draft(merged(PEOPLE | {"runbooks": {"one": ANYWHERE | runbook}}, more))


async def test_a_finding_that_no_query_makes_stops_the_start(start):
    runbook = ANYWHERE | {"kubernetes": CLUSTER, "answers": ["deploymnet"]}
    with pytest.raises(ValueError, match=r"runbooks\.one\.answers: there is no query deploymnet.*deployment"):
        await start(runbooks={"one": runbook})


def test_the_documented_runbooks_are_valid_and_the_demo_says_which_really_act(tmp_path):
    assert len(check_draft(PEOPLE | tomllib.loads(DOCUMENTED)).settings.runbooks) == 4
    people = '[roles]\ncommander = [{name = "Commander"}]\n'
    (tmp_path / "pawl.toml").write_text(people + DOCUMENTED)
    own = read_own_settings(tmp_path / "pawl.toml")
    assert "runbooks.roll-back.kubernetes: acts on the cluster that it names" in "\n".join(own.outside())
    stand_in = {"url": "http://127.0.0.1:1/", "secret": "s" * 32}
    webhook = own.at(tmp_path, 0, "http://127.0.0.1:1/", stand_in, {}).runbooks["shed"].webhook
    assert (webhook.url, bool(webhook.changes)) == (stand_in["url"], True)


async def test_the_doctor_doubts_a_credential_that_is_missing_or_a_copy_of_the_readers(tmp_path):
    reader, actor, file = (tmp_path / name for name in ("reader", "actor", "pawl.toml"))
    people = '[roles]\ncommander = ["c0000000-0000-4000-8000-000000000001"]\n'
    runbooks = DOCUMENTED.replace("/etc/pawl/actor.kubeconfig", str(actor))
    file.write_text(f'{people}[kubernetes]\nkubeconfig = "{reader}"\n{runbooks}')
    reader.write_text("one")
    for content, said in ((None, "does not exist"), ("one", "is a copy"), ("two", "was not read")):
        if content:
            actor.write_text(content)
        assert said in {one.check: one.detail for one in await diagnose_offline(file)}["runbooks.scale"]


@given(st.text() | st.integers().map(str))
def test_whatever_is_typed_an_integer_is_within_its_bounds_or_refused(text):
    value = Parameter(type="integer", minimum=-2, maximum=20).read(text)
    assert value is None or (-2 <= value <= 20 and value == int(text))
