"""Gives every kind of data the same shape: named columns of Python values.

pandas, Polars, pyarrow and datasets are never imported here. If a caller has one of their objects,
the library is loaded already.
"""

import dataclasses
import json
import sys
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

from noflip.errors import RowsError

ABSENT = object()  # The cell of a record that lacks the key.


@dataclasses.dataclass
class Table:
    columns: Sequence[Hashable]
    # Only the columns that are needed are read, since a table may also hold images or embeddings.
    read: Callable[[Any], Sequence[Any]]
    # The names of a column's class numbers, where the data has them.
    class_names: Mapping[Any, Sequence[str]] = dataclasses.field(default_factory=dict)
    # Says where the row at a position is, in the terms that its owner would look it up by.
    locate: Callable[[int], str] = lambda position: f"index {position}"


def is_a(data: object, library: str, *classes: str) -> bool:
    module = sys.modules.get(library)
    return any(isinstance(data, getattr(module, name, ())) for name in classes)


def class_names(features: Mapping[str, Any] | None) -> dict[str, Sequence[str]]:
    """Finds the ClassLabels among a Hugging Face dataset's features, or among their JSON."""
    found: dict[str, Sequence[str]] = {}
    for column, feature in (features or {}).items():
        if isinstance(feature, list) and feature:
            feature = feature[0]
        if isinstance(feature, Mapping):
            inner = feature.get("feature", feature)
            names = inner.get("names") if isinstance(inner, Mapping) else None
        else:
            names = getattr(getattr(feature, "feature", feature), "names", None)
        if isinstance(names, list):
            found[column] = names
    return found


def arrow_class_names(schema: Any) -> dict[str, Sequence[str]]:
    """Hugging Face keeps a dataset's features in its schema, and so in its Parquet files."""
    about = json.loads((schema.metadata or {}).get(b"huggingface", b"{}"))
    return class_names(about.get("info", {}).get("features"))


def _record(item: Any, position: int) -> Mapping[Any, Any]:
    if isinstance(item, Mapping):
        return item
    if dataclasses.is_dataclass(item):
        return {field.name: getattr(item, field.name) for field in dataclasses.fields(item)}
    if isinstance(item, tuple) and hasattr(item, "_fields"):
        return dict(zip(item._fields, item, strict=True))
    if isinstance(item, tuple | list):
        if len(item) == 2:
            return {"text": item[0], "label": item[1]}
        raise RowsError(f"index {position} has {len(item)} values; give a dict, or (text, label)")
    return {"text": item}


def from_records(items: Iterable[Any]) -> Table:
    records = [_record(item, position) for position, item in enumerate(items)]
    columns = list({key: None for record in records for key in record})
    return Table(columns, lambda column: [record.get(column, ABSENT) for record in records])


def _from_columns(data: Mapping[Any, Any]) -> Table:
    if any(isinstance(cells, str) or not hasattr(cells, "__len__") for cells in data.values()):
        return from_records([data])
    if any(isinstance(cells, Mapping) for cells in data.values()):
        raise RowsError(
            "a dict must hold a list for each column; from pandas, give the frame itself"
        )
    if len({len(cells) for cells in data.values()}) > 1:
        lengths = ", ".join(f"{name!r} has {len(cells)}" for name, cells in data.items())
        raise RowsError(f"the columns differ in length: {lengths}")
    return Table(list(data), lambda column: list(data[column]))


def _from_pandas(frame: Any) -> Table:
    def locate(position: int) -> str:
        index = frame.index[position : position + 1].tolist()[0]
        return f"index {index!r}" + ("" if index == position else f" (position {position})")

    return Table(list(frame.columns), lambda column: frame[column].tolist(), locate=locate)


def _from_dataset(dataset: Any) -> Table:
    def read(column: str) -> list[Any]:
        # The Arrow format follows a shuffle or a filter, and undoes a format such as "torch".
        return list(dataset.with_format("arrow", columns=[column])[:][column].to_pylist())

    return Table(dataset.column_names, read, class_names(dataset.features))


def from_object(data: Any) -> Table:
    if is_a(data, "pandas", "Series"):
        return _from_pandas(data.to_frame("text"))
    if is_a(data, "pandas", "DataFrame"):
        return _from_pandas(data)
    if is_a(data, "polars", "LazyFrame"):
        return from_object(data.collect())
    if is_a(data, "polars", "DataFrame"):
        return Table(data.columns, lambda column: data[column].to_list())
    if is_a(data, "pyarrow", "Table", "RecordBatch"):
        names = arrow_class_names(data.schema)
        return Table(data.schema.names, lambda column: data[column].to_pylist(), names)
    if is_a(data, "pyarrow", "Array", "ChunkedArray"):
        return from_records(data.to_pylist())
    if is_a(data, "datasets", "DatasetDict", "IterableDatasetDict"):
        raise RowsError(f"this has the splits {list(data)}; give one of them")
    if is_a(data, "datasets", "Dataset"):
        return _from_dataset(data)
    if is_a(data, "datasets", "IterableDataset"):
        table = from_records(data.with_format(None))
        return dataclasses.replace(table, class_names=class_names(data.features))
    if isinstance(data, Mapping):
        return _from_columns(data)
    if is_a(data, "numpy", "ndarray"):
        return from_records(data.tolist())
    if isinstance(data, Iterable) and not isinstance(data, bytes):
        return from_records(data)
    raise RowsError(
        f"cannot read rows from {type(data).__name__}; give a list of dicts, a pandas or Polars"
        " frame, a Hugging Face dataset or a file's path"
    )
