import pytest

from bot.demo.local import TOKEN


@pytest.fixture
def variables(pawl, monkeypatch):
    """Points clients at the running bot, and turns the frameworks' telemetry off."""
    off = {
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "LANGSMITH_TRACING": "false",
        "ENABLE_INSTRUMENTATION": "false",
    }
    for name, value in ({"PAWL_URL": pawl.bot.url, "PAWL_TOKEN": TOKEN} | off).items():
        monkeypatch.setenv(name, value)
