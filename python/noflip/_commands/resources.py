"""client.checkpoints, client.updates and client.pins: what belongs to one model."""

import builtins
from typing import Generic, TypeVar

from noflip._arguments import id_in
from noflip._folders import Export, save_folder, send_update
from noflip._jobs import StartedJob
from noflip._rows.options import Data
from noflip._rows.sources import Label, send_one_source, text_or_rows
from noflip._rpc.connection import Connection
from noflip._rpc.destination import File
from noflip.v1 import model_service_pb2 as requests
from noflip.v1.job_requests_pb2 import ImportUpdateRequest
from noflip.v1.pin_pb2 import CreatePinsRequest
from noflip.v1.results import Checkpoint, CreatePinsResponse, Job, Pin, Update

R = TypeVar("R", Checkpoint, Update, Pin)


class Resources(Generic[R]):
    """The API names the calls and requests of each kind of resource after that kind."""

    def __init__(self, connection: Connection, kind: type[R]) -> None:
        self._connection = connection
        self._kind: type[R] = kind

    def list(self, model: str) -> builtins.list[R]:
        """Returns all of them, newest first."""
        plural = f"{self._kind.__name__}s"
        request = getattr(requests, f"List{plural}Request")(model=model)
        return self._connection.read_all(self._kind, f"List{plural}", request, plural.lower())

    def show(self, model: str, id: str) -> R:
        method = f"Get{self._kind.__name__}"
        request = getattr(requests, f"{method}Request")(model=model, id=id)
        return self._connection.read(self._kind, method, request)

    def delete(self, model: str, id: str, *, request_id: str | None = None) -> None:
        method = f"Delete{self._kind.__name__}"
        request = getattr(requests, f"{method}Request")(model=model, id=id, request_id=request_id)
        self._connection.call(method, request)


class Updates(Resources[Update]):
    def export(self, model: str, folder: File, update: str | Update | None = None) -> Export:
        """Writes an update with its checkpoints, rows, alpha and pins, for another server."""
        request = requests.ExportUpdateRequest(model=model, update=id_in(model, update))
        return save_folder(self._connection, "ExportUpdate", request, folder)

    def import_(self, model: str, folder: File, *, request_id: str | None = None) -> Update:
        """Adds an update that `export` wrote, and waits until it has been measured again."""
        upload = send_update(self._connection, folder)
        request = ImportUpdateRequest(model=model, upload=upload, request_id=request_id)
        job = self._connection.read(Job, "ImportUpdate", request)
        return StartedJob[Update](self._connection, job).wait()


class Pins(Resources[Pin]):
    def add(
        self,
        model: str,
        rows: Data,
        label: Label | None = None,
        *,
        override: bool = False,
        reason: str = "",
        request_id: str | None = None,
    ) -> list[Pin]:
        """Keeps right answers as standing tests. `rows` is one text with its `label`, or rows.

        `override` forces the answer for a text whenever the model gets it wrong.
        """
        source = send_one_source(self._connection, text_or_rows(rows, label), "rows")
        request = CreatePinsRequest(
            model=model, rows=source, override=override, reason=reason, request_id=request_id
        )
        return self._connection.write(CreatePinsResponse, "CreatePins", request).pins
