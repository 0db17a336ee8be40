import functools
import shutil

import pytest
from support.server import Server
from support.world import World


@pytest.fixture(scope="session")
def worlds(tmp_path_factory):
    return functools.cache(lambda blend: World(tmp_path_factory.mktemp("world"), blend))


@pytest.fixture(scope="session")
def world(worlds, request):
    return worlds(getattr(request, "param", "guarded"))


@pytest.fixture
def start(world, tmp_path):
    """Starts servers on copies of the world's store, or on empty ones, and stops them after."""
    servers = []

    def start(*flags, empty=False, env=None):
        data = tmp_path / f"data{len(servers)}"
        if not empty:
            shutil.copytree(world.store, data)
        servers.append(Server(data, *flags, env=env))
        return servers[-1]

    yield start
    codes = [server.stop() for server in servers if server.process.returncode is None]
    assert not any(codes), "a server crashed"


@pytest.fixture
def pending(start):
    """A server on which "m" serves v1 as r1, and u1 waits."""
    return start()


@pytest.fixture
def released(pending):
    """A server on which "m" serves u1 at alpha 0.3, as r2."""
    pending.json("release", "m", "--alpha", 0.3)
    return pending
