import os

import pytest
from programs import python_package

python_package()


@pytest.fixture(autouse=True)
def no_inherited_settings(monkeypatch):
    """The caller's own NOFLIP_* variables must not point a client anywhere else."""
    for name in list(os.environ):
        if name.startswith(("NOFLIP_SERVER", "NOFLIP_T", "NOFLIP_CLIENT", "NOFLIP_INSECURE")):
            monkeypatch.delenv(name)


@pytest.fixture
def client(pending):
    """A client of the server `pending`."""
    import noflip

    with noflip.Client(pending.address, caller="tester") as client:
        yield client
