"""Issues warnings in the name of the caller's own line."""

import inspect
import warnings
from collections.abc import Iterable

from noflip.errors import NoflipWarning


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        level, frame = 1, inspect.currentframe()
        while frame and frame.f_globals.get("__name__", "").startswith("noflip."):
            level, frame = level + 1, frame.f_back
        warnings.warn(message, NoflipWarning, stacklevel=level)
