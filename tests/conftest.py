import pytest
from hypothesis import settings
from loopback import Loopback
from running import isolate

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def home(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    return tmp_path


@pytest.fixture
def server(home, monkeypatch):
    with Loopback() as provider:
        isolate(monkeypatch, home, provider)
        yield provider
