"""client.jobs: training and other work that outlives a call."""

import builtins
from typing import Any

from noflip._jobs import StartedJob
from noflip._rpc.connection import Connection
from noflip.v1.job_service_pb2 import CancelJobRequest, GetJobRequest, ListJobsRequest
from noflip.v1.results import Job


class Jobs:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def list(self, model: str = "") -> builtins.list[Job]:
        """Returns a model's jobs, or every model's, newest first and without their results."""
        return self._connection.read_all(Job, "ListJobs", ListJobsRequest(model=model), "jobs")

    def show(self, id: str) -> Job:
        return self._connection.read(Job, "GetJob", GetJobRequest(id=id))

    def watch(self, id: str, *, timeout: float | None = None) -> Any:
        """Waits for a job, and returns or raises as the call that started it would have."""
        return StartedJob[Any](self._connection, self.show(id)).wait(timeout)

    def cancel(self, id: str) -> Job:
        """Stops a job. One that is done already stays as it is."""
        return self._connection.read(Job, "CancelJob", CancelJobRequest(id=id))
