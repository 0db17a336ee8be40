"""Gets rows to the server: within the request if they are few, and else as an upload."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from noflip._progress import Progress
from noflip._rows import answers, cells
from noflip._rows.batches import batches, row_size
from noflip._rows.options import Data
from noflip._rows.reader import CheckedRow, describe, read_rows
from noflip._rows.rows import Rows
from noflip._rows.table import is_a
from noflip._rpc.connection import Connection
from noflip.errors import RowsError
from noflip.v1 import dataset_pb2
from noflip.v1.dataset_pb2 import Row, RowSource
from noflip.v1.model_service_pb2 import UploadRowsRequest
from noflip.v1.results import Dataset

# A request has up to three lists of sources, each of which may carry this much within it.
MAX_INLINE_CHARACTERS = 1 << 18
Label = str | int | Sequence[Any]  # A list holds labels, or entities.


def dataset_id(data: Data) -> str:
    if isinstance(data, Dataset):
        return data.id
    return data if isinstance(data, str) and re.fullmatch(r"d[0-9]+", data) else ""


def _is_whole_source(item: object) -> bool:
    return (
        isinstance(item, Rows | Dataset | os.PathLike)
        or is_a(item, "pandas", "DataFrame")
        or is_a(item, "polars", "DataFrame", "LazyFrame")
        or is_a(item, "pyarrow", "Table")
        or is_a(item, "datasets", "Dataset", "IterableDataset")
    )


def _parts(data: Data, labels: str) -> Sequence[Data]:
    """A list holds either rows, or several sources of rows."""
    if not isinstance(data, list | tuple) or not data:
        return [data]
    # Where labels are required, a bare string cannot be a row, and so is a path or a dataset's id.
    are_names = labels == "required" and all(
        isinstance(item, str) and (dataset_id(item) or os.path.exists(item)) for item in data
    )
    return data if are_names or any(map(_is_whole_source, data)) else [data]


def _messages(rows: Sequence[CheckedRow]) -> list[Row]:
    return [Row(**row._asdict()) for row in rows]


def _upload(connection: Connection, rows: Sequence[CheckedRow], name: str) -> str:
    with Progress(name, connection.progress) as progress:

        def requests() -> Iterator[UploadRowsRequest]:
            sent = 0
            for batch in batches(rows, row_size, len(rows)):
                progress.show("uploading", sent / len(rows))
                yield UploadRowsRequest(rows=_messages(batch))
                sent += len(batch)

        return connection.upload("UploadRows", requests)


def send_rows(
    connection: Connection, data: Data, role: str, labels: str = "required"
) -> list[RowSource]:
    """Returns no source for None. `role` is the argument's name, and `labels` as in `read_rows`."""
    parts = [] if data is None else _parts(data, labels)
    sources, room = [], MAX_INLINE_CHARACTERS
    for i, part in enumerate(parts):
        if id := dataset_id(part):
            sources.append(RowSource(dataset=id, name=id))
            continue
        described = describe(part, role if len(parts) == 1 else f"{role}[{i}]")
        rows, name = read_rows(described, labels), described.name
        if (size := sum(map(row_size, rows))) <= room:
            room -= size
            sources.append(RowSource(rows=dataset_pb2.Rows(rows=_messages(rows)), name=name))
        else:
            sources.append(RowSource(upload=_upload(connection, rows, name), name=name))
    return sources


def send_one_source(connection: Connection, data: Data, role: str) -> RowSource:
    sources = send_rows(connection, data, role)
    if len(sources) != 1:
        raise RowsError(f"{role}: give one table or list of rows, not {len(sources)}")
    return sources[0]


def given_answer(label: Label) -> str:
    """Writes the answer that comes with one text. An empty list means that none applies."""
    try:
        answer = cells.label_in(label, literal=True)
    except ValueError as cause:
        raise RowsError(f"label: {cause}") from None
    return answers.label_set([]) if answer == answers.EMPTY_LIST else answer


def text_or_rows(data: Data, label: Label | None) -> Data:
    """Some commands take either one text with its label, or labelled rows."""
    if label is None:
        if isinstance(data, str) and not dataset_id(data) and not os.path.exists(data):
            raise RowsError(f"{data!r} is no file; if it is a text, give its label as label=")
        return data
    if not isinstance(data, str):
        raise RowsError("label= goes with one text; rows have their labels in a column")
    if not data.strip() or cells.plain(label) in (None, ""):
        raise RowsError("neither the text nor the label may be empty")
    return Rows([(data, given_answer(label))], literal_labels=True)
