"""Reads Parquet, JSON Lines, and CSV or TSV with a header. The CLI reads many more formats."""

import csv
import dataclasses
import io
import json
from pathlib import Path
from typing import Any

from noflip._rows.table import Table, arrow_class_names, from_records
from noflip.errors import RowsError

DELIMITERS = {".csv": ",", ".tsv": "\t"}


def _parquet(path: Path) -> Table:
    try:
        import pyarrow
        import pyarrow.parquet as parquet
    except ImportError:
        raise RowsError("reading Parquet needs pyarrow; run `pip install pyarrow`") from None

    def read(column: str) -> list[Any]:
        try:
            return list(parquet.read_table(path, columns=[column])[column].to_pylist())
        except (pyarrow.ArrowException, OSError) as error:
            raise RowsError(f"cannot read the column {column!r}: {error}") from None

    try:
        schema = parquet.ParquetDataset(path).schema
    except pyarrow.ArrowException as error:
        raise RowsError(f"it is not Parquet, or is damaged: {error}") from None
    return Table(schema.names, read, arrow_class_names(schema))


def _with_lines(records: dict[int, Any]) -> Table:
    lines = list(records)
    table = from_records(records.values())
    return dataclasses.replace(table, locate=lambda position: f"line {lines[position]}")


def _delimited(content: str, delimiter: str) -> Table:
    reader = csv.reader(io.StringIO(content, newline=""), delimiter=delimiter, strict=True)
    records, line = {}, 1
    try:
        header = [name.strip() for name in next(reader, [])]
        if len(set(filter(None, header))) < len(list(filter(None, header))):
            raise RowsError(f"the header {header} has a name twice")
        line = reader.line_num + 1
        for cells in reader:
            if cells and len(cells) != len(header):
                raise RowsError(f"line {line} has {len(cells)} cells, and the header {len(header)}")
            if cells:
                records[line] = dict(zip(header, cells, strict=True))
            line = reader.line_num + 1
    except csv.Error as error:
        raise RowsError(f"line {line}: {error}; check for a stray quote") from None
    return _with_lines(records)


def _json(content: str) -> Table:
    records, line = {}, 1
    try:
        for line, text in enumerate(content.split("\n"), start=1):
            if text.strip():
                records[line] = json.loads(text)
    except json.JSONDecodeError as error:
        raise RowsError(f"line {line} is not JSON Lines: {error.msg}") from None
    return _with_lines(records)


def from_file(path: Path) -> Table:
    if path.is_dir():  # Spark and Dask write Parquet as a folder of parts.
        return _parquet(path)
    with path.open("rb") as file:
        start = file.read(4)
        if start == b"PAR1" or path.suffix.lower() == ".parquet":
            return _parquet(path)
        try:
            content = (start + file.read()).decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise RowsError(f"byte {error.start} is not UTF-8; load the file with pandas") from None
    if delimiter := DELIMITERS.get(path.suffix.lower()):
        return _delimited(content, delimiter)
    if content.lstrip()[:1] in ("{", ""):
        return _json(content)
    raise RowsError(
        "it is not Parquet, JSON Lines, .csv or .tsv; load it with pandas, or store it with"
        " `noflip datasets add` and give the dataset's id"
    )
