"""Shows how far a job or a transfer has come."""

import sys
from typing import NoReturn

from tqdm import tqdm


def _redraws_lines() -> bool:
    return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")


class Progress:
    """A bar in a terminal or a notebook, and a line for each stage in a log."""

    def __init__(self, title: str, enabled: bool) -> None:
        self._title = title
        self._enabled = enabled and sys.stderr is not None
        self._stage = ""
        self._bar: tqdm[NoReturn] | None = None

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def show(self, stage: str, fraction: float, seconds_left: float | None = None) -> None:
        if not self._enabled:
            return
        is_new, self._stage = stage != self._stage, stage
        heading = f"{self._title}: {stage}"
        if not _redraws_lines():
            if is_new:
                print(heading, file=sys.stderr, flush=True)
            return
        if self._bar is None:
            layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
            self._bar = tqdm(desc=heading, total=1, bar_format=layout, leave=False, miniters=0)
        left = "" if seconds_left is None else f"{tqdm.format_interval(seconds_left)} left"
        self._bar.set_postfix_str(left, refresh=False)
        self._bar.set_description_str(heading, refresh=False)
        self._bar.n = min(fraction, 1)
        self._bar.refresh()
