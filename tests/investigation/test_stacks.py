"""The team's own frames survive the trimming of a stack, however many library frames surround them."""

import json

import pytest

from pipelines.incident.investigation import stacks


def python_frame(path, line, function):
    return f'  File "{path}", line {line}, in {function}\n    {function}()\n'


TRACEBACK = (
    "Traceback (most recent call last):\n"
    + "".join(python_frame(f"/venv/site-packages/flask/app{n}.py", n + 1, f"wrap{n}") for n in range(12))
    + python_frame("/app/shop/views.py", 20, "checkout")
    + python_frame("/app/shop/prices.py", 7, "total")
    + python_frame("/usr/lib/python3.12/decimal.py", 99, "quantize")
    + "KeyError: 'id'\n"
)


@pytest.mark.parametrize(
    "details", [TRACEBACK, json.dumps([{"rawStack": TRACEBACK}])], ids=["plain", "in Details"]
)
def test_a_python_traceback_gives_the_applications_frames_innermost_first(details):
    assert stacks.trim(details, []) == "total (/app/shop/prices.py:7)\ncheckout (/app/shop/views.py:20)"
    assert [frame.method for frame in stacks.unpack(stacks.pack(details))] == ["total", "checkout"]


@pytest.mark.parametrize("namespaces", [[], ["Shop."]], ids=["no namespaces", "namespaces"])
@pytest.mark.parametrize("library", ["System.Linq", "Newtonsoft.Json"])
def test_a_deep_library_stack_does_not_crowd_out_the_teams_frame(library, namespaces):
    frames = [{"method": f"{library}.Reader.Read{depth}"} for depth in range(160)]
    own = {"method": "Shop.Cart.Add", "fileName": "Cart.cs", "line": 7}
    details = json.dumps([{"parsedStack": [*frames, own]}])
    assert stacks.trim(details, namespaces) == "Shop.Cart.Add (Cart.cs:7)"
    assert stacks.unpack(stacks.pack(details, namespaces))[-1].name == "Cart.Add"


def test_a_stack_with_only_library_frames_keeps_its_top_three():
    details = json.dumps([{"parsedStack": [{"method": f"System.Net.Read{n}"} for n in range(9)]}])
    assert stacks.trim(details, ["Shop."]).split() == [f"System.Net.Read{n}" for n in range(3)]
