import pytest

from tests.support.trail import writing


@pytest.fixture
async def writer(tmp_path, clock):
    async with writing(tmp_path, clock) as one:
        yield one


@pytest.fixture
async def trail(writer):
    await writer.history()
    return writer
