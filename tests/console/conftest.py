import pytest
from console.browser import browser, firefox  # noqa: F401
from console.proxy import Proxy


@pytest.fixture
def proxied(released):
    """The released server's console, under a path prefix."""
    with Proxy(released.http_address) as proxy:
        yield proxy
