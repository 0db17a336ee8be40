import pytest
from client.mock_server import MockServer


@pytest.fixture
def stopped(tmp_path, monkeypatch):
    """A server that has not started, and a working folder with one small file of rows."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rows.csv").write_text("text,label\nhi,a\n")
    server = MockServer()
    yield server
    server.stop()
    server.holder.close()


@pytest.fixture
def server(stopped):
    stopped.start()
    return stopped
