"""The package's exceptions, and its one kind of warning."""

from __future__ import annotations

from collections.abc import Mapping

from noflip.v1.results import Evaluation, Job, Point, Release, Update


class NoflipWarning(UserWarning):
    """The call succeeded, but the server or the reader of rows has something to say."""


class NoflipError(Exception):
    """The base of every error of this package."""

    code: str = "UNKNOWN"
    """The name of the gRPC status code, such as "NOT_FOUND"."""
    request_id: str = ""
    """The id of the write that failed, if it had one."""

    def __init__(
        self, message: str, *, reason: str = "", metadata: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.reason = reason
        """The kind of error, such as "NO_DEV_ROWS". Compare this, and not the message."""
        self.metadata = dict(metadata or {})


class InvalidArgumentError(NoflipError, ValueError):
    """An argument is wrong. Nothing changed."""

    code = "INVALID_ARGUMENT"


class RowsError(InvalidArgumentError):
    """The rows cannot be read. They were not sent."""

    position: int | None = None
    """The position of the row at fault, from 0, if it is one row."""


class AccessError(NoflipError):
    """The caller is unknown to the server, or its role is too low."""


class NotFoundError(NoflipError, LookupError):
    """There is no such model or resource."""

    code = "NOT_FOUND"


class FailedPreconditionError(NoflipError):
    """The call cannot be made in the model's present state."""

    code = "FAILED_PRECONDITION"


class ConflictError(NoflipError):
    """Someone else changed the model first."""

    code = "ABORTED"


class ResourceExhaustedError(NoflipError):
    """The server stayed overloaded, its disk is full, or a limit was reached."""

    code = "RESOURCE_EXHAUSTED"


class UnavailableError(NoflipError, ConnectionError):
    """The server could not be reached. A write may have taken effect all the same."""

    code = "UNAVAILABLE"


class DeadlineExceededError(NoflipError, TimeoutError):
    """The time ran out. A write may have taken effect all the same, and a job goes on."""

    code = "DEADLINE_EXCEEDED"


class JobFailedError(NoflipError):
    """A job failed, or was cancelled. To try again, use a new request id."""

    job: Job


class CheckFailedError(NoflipError):
    """A gate or another check said no. What is live has not changed, and a retry will not help.

    `reason` is "GATE", "STALE", "PINS", "BARRIER" or "UNCONFIRMED".
    """

    code = "FAILED_PRECONDITION"

    figures: Point | Evaluation | None = None
    """The accuracy and flips that were judged. It is None if they could not be measured."""
    update: Update | None = None
    """The update, where `update` or `pair` made one. It is stored all the same."""
    evaluation: Evaluation | None = None
    """The whole result, where `evaluate` was called."""
    release: Release | None = None
    """What `release` would have served, with the pins that it would have broken."""
