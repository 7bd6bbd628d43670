import pytest

from bot.demo.invoices.stand_in import respond
from bot.demo.model_server import ModelServer
from tests.support.azurite import free_port
from tests.support.console import Site
from tests.support.entra import entra_server


@pytest.fixture
async def site(start):
    port = free_port()
    async with entra_server(f"http://127.0.0.1:{port}/console/signed-in") as entra:
        yield Site(start, entra, port)


@pytest.fixture
async def models():
    async with ModelServer(respond) as server:
        yield server
