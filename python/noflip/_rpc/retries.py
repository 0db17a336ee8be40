"""Decides whether and when a failed call is made again, for both kinds of client."""

import random
import time
import uuid
from typing import Any

from google.protobuf.message import Message

from noflip._rpc.destination import Destination
from noflip._rpc.status import error_of
from noflip.errors import InvalidArgumentError

# A server that has never answered may be starting, but more likely the address is wrong.
FIRST_CONTACT_SECONDS = 4
FIRST_PAUSE_SECONDS, MAX_PAUSE_SECONDS = 0.05, 2.0
# The server answers CANCELLED when it stops, or when a message arrives too slowly under load.
TRANSIENT = ("UNAVAILABLE", "RESOURCE_EXHAUSTED", "CANCELLED")


def identify(request: Message) -> str:
    """Gives a write an id if it has none, so that the server applies its repeats only once."""
    write: Any = request
    if not hasattr(write, "request_id") or getattr(write, "validate_only", False):
        return ""
    write.request_id = write.request_id or uuid.uuid4().hex
    return str(write.request_id)


class RetryPolicy:
    """A client's limits on time, and whether its server has ever answered."""

    def __init__(self, destination: Destination, timeout: float | None, retry_for: float) -> None:
        if (timeout is not None and not timeout > 0) or not retry_for >= 0:
            raise InvalidArgumentError("timeout must be above 0 or None, and retry_for at least 0")
        self.destination = destination
        self.timeout = timeout
        self.retry_for = retry_for
        self.has_answered = False


class Attempts:
    """The attempts at one call."""

    def __init__(self, policy: RetryPolicy, timeout: float | None, request_id: str = "") -> None:
        self._policy = policy
        self._request_id = request_id
        self._deadline = None if timeout is None else time.monotonic() + timeout
        self._first_failure: float | None = None
        self._pause = FIRST_PAUSE_SECONDS

    def time_left(self) -> float | None:
        return None if self._deadline is None else self._deadline - time.monotonic()

    def pause_after(self, failure: Exception) -> float:
        """Returns the seconds to wait before the next attempt, or raises the call's error."""
        policy, now = self._policy, time.monotonic()
        error = error_of(failure, policy.destination, self._request_id)
        policy.has_answered |= error.code not in ("UNAVAILABLE", "DEADLINE_EXCEEDED")
        if self._first_failure is None:
            self._first_failure = now
        patience = policy.retry_for
        if not policy.has_answered:
            patience = min(patience, FIRST_CONTACT_SECONDS)
        # The jitter keeps clients that failed together from coming back together.
        pause = min(self._pause * random.uniform(0.5, 1), self._first_failure + patience - now)
        self._pause = min(2 * self._pause, MAX_PAUSE_SECONDS)
        is_late = self._deadline is not None and now + pause >= self._deadline
        if error.code not in TRANSIENT or pause <= 0 or is_late:
            raise error from None
        return pause
