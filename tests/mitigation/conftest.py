import pytest

from tests.support.mitigation import Scene


@pytest.fixture
def scene(start, clock, tmp_path):
    return Scene(start, clock, tmp_path / "telemetry")
