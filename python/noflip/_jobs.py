"""Follows a job to its result."""

import contextlib
import sys
import time
from typing import Any, Generic, TypeVar, cast

import grpc

from noflip._progress import Progress
from noflip._result import convert
from noflip._rpc.advice import reworded
from noflip._rpc.connection import Connection
from noflip._rpc.retries import TRANSIENT
from noflip._rpc.status import error_of
from noflip._warnings import warn
from noflip.errors import CheckFailedError, DeadlineExceededError, JobFailedError, UnavailableError
from noflip.v1.job_service_pb2 import CancelJobRequest, GetJobRequest, WatchJobRequest
from noflip.v1.results import Evaluation, Job, Update

RESTART_SECONDS = 300
WATCH_SECONDS = 60  # Each watch is short, so that a connection that died silently is noticed.
RECONNECT_SECONDS = 0.5
T = TypeVar("T", covariant=True)


def _failure(job: Job) -> JobFailedError:
    if job.state == "cancelled" or job.error is None:
        error = JobFailedError(f"job {job.id} was cancelled")
        error.code = "CANCELLED"
    else:
        cause = job.error
        message = f"job {job.id} failed: {reworded(cause.message, cause.reason, cause.metadata)}"
        error = JobFailedError(message, reason=cause.reason, metadata=cause.metadata)
        error.code = {code.value[0]: code.name for code in grpc.StatusCode}.get(
            cause.code, "UNKNOWN"
        )
    error.job, error.request_id = job, job.request_id
    return error


def _check(result: object, must_release: bool) -> None:
    if not isinstance(result, Update | Evaluation):
        return
    is_held_back = isinstance(result, Update) and must_release and not result.released
    if not is_held_back and (result.gate is None or result.gate.passed):
        return
    reasons = "; ".join(result.gate.reasons if result.gate else ())
    if isinstance(result, Update):
        verdict = "was not released" if is_held_back else "did not pass the gate"
        error = CheckFailedError(
            f"{result.id} {verdict}: {reasons or result.proposal}", reason="GATE"
        )
        error.update, error.figures = result, result.proposed_point
    else:
        error = CheckFailedError(f"the gate said no: {reasons}", reason="GATE")
        error.evaluation = error.figures = result
    raise error


class StartedJob(Generic[T]):
    """A job on the server. It goes on whether or not anyone waits for it."""

    def __init__(self, connection: Connection, job: Job, must_release: bool = False) -> None:
        self._connection = connection
        self._job = job
        self._must_release = must_release

    def __repr__(self) -> str:
        return f"StartedJob(id={self.id!r}, kind={self._job.kind!r}, model={self._job.model!r})"

    @property
    def id(self) -> str:
        return self._job.id

    def status(self) -> Job:
        """Returns the job as it is now."""
        return self._connection.read(Job, "GetJob", GetJobRequest(id=self.id))

    def cancel(self) -> Job:
        """Stops the job. One that is done already stays as it is."""
        return self._connection.read(Job, "CancelJob", CancelJobRequest(id=self.id))

    def wait(self, timeout: float | None = None) -> T:
        """Returns the job's result, and waits up to five minutes for a server that restarts.

        Raises JobFailedError, CheckFailedError if a gate says no, or DeadlineExceededError after
        `timeout` seconds. Neither that nor Ctrl-C stops the job.
        """
        try:
            with Progress(self.id, self._connection.progress) as progress:
                self._follow(progress, time.monotonic() + (1e9 if timeout is None else timeout))
        except KeyboardInterrupt:
            print(self._how_to_go_on(), file=sys.stderr)
            raise
        job = self._job
        if job.state != "succeeded":
            raise _failure(job)
        results = (job.checkpoint, job.update, job.sweep, job.evaluation, job.comparison, job.plane)
        result: Any = next(filter(None, results))
        warn(result.warnings)
        _check(result, self._must_release)
        return cast(T, result)

    def _how_to_go_on(self) -> str:
        return (
            f"Job {self.id} goes on in the server{', and may release' * self._must_release}."
            f" client.jobs.watch({self.id!r}) waits for it, and client.jobs.cancel({self.id!r})"
            " stops it."
        )

    def _follow(self, progress: Progress, deadline: float) -> None:
        connection, heard = self._connection, time.monotonic()
        while not self._job.done:
            if (left := deadline - time.monotonic()) <= 0:
                raise DeadlineExceededError(f"The wait has timed out. {self._how_to_go_on()}")
            if time.monotonic() - heard > RESTART_SECONDS:
                raise UnavailableError(f"The server has not come back. {self._how_to_go_on()}")
            request, seconds = WatchJobRequest(id=self.id), min(left, WATCH_SECONDS)
            try:
                with contextlib.closing(connection.stream("WatchJob", request, seconds)) as states:
                    for state in states:
                        self._job, heard = convert(Job, state), time.monotonic()
                        self._show(progress)
            except grpc.RpcError as failure:
                error = error_of(failure, connection.policy.destination, "")
                if error.code == "DEADLINE_EXCEEDED":
                    continue
                if error.code not in TRANSIENT:
                    raise error from None
                progress.show("waiting for the server", 0)
            if not self._job.done:
                time.sleep(RECONNECT_SECONDS)

    def _show(self, progress: Progress) -> None:
        job = self._job
        if job.state == "running" and job.progress and job.progress.stage:
            progress.show(job.progress.stage, job.progress.fraction, job.progress.seconds_left)
        elif not job.done:
            progress.show(job.state, 0)
