"""client.datasets: rows that the server stores."""

import builtins
from typing import Literal

from noflip._arguments import choice
from noflip._rows.options import Data
from noflip._rows.sources import send_rows
from noflip._rpc.connection import Connection
from noflip.errors import InvalidArgumentError
from noflip.v1 import model_service_pb2 as requests
from noflip.v1.dataset_pb2 import Collected, CreateDatasetRequest, RowSource
from noflip.v1.results import Dataset, Row


class Datasets:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add(
        self,
        model: str,
        rows: Data = None,
        *,
        collected: Literal["feedback", "traffic"] | None = None,
        description: str = "",
        request_id: str | None = None,
    ) -> Dataset:
        """Stores `rows`, with or without labels, or else what the server has `collected`."""
        if (rows is None) == (collected is None):
            raise InvalidArgumentError("give either rows or collected")
        sources = send_rows(self._connection, rows, "rows", labels="optional")
        if collected:
            sources.append(RowSource(collected=choice(Collected, collected, "collected")))
        request = CreateDatasetRequest(
            model=model, sources=sources, description=description, request_id=request_id
        )
        return self._connection.write(Dataset, "CreateDataset", request)

    def list(self, model: str = "") -> builtins.list[Dataset]:
        """Returns a model's datasets, or every model's, newest first."""
        request = requests.ListDatasetsRequest(model=model)
        return self._connection.read_all(Dataset, "ListDatasets", request, "datasets")

    def show(self, id: str) -> Dataset:
        return self._connection.read(Dataset, "GetDataset", requests.GetDatasetRequest(id=id))

    def rows(self, id: str) -> builtins.list[Row]:
        """Returns a dataset's rows in order, as a list that pandas and Polars take."""
        request = requests.ListRowsRequest(dataset=id)
        return self._connection.read_all(Row, "ListRows", request, "rows")

    def delete(self, id: str, *, request_id: str | None = None) -> None:
        request = requests.DeleteDatasetRequest(id=id, request_id=request_id)
        self._connection.call("DeleteDataset", request)
