"""The public description of rows."""

from noflip._rows.options import RowOptions
from noflip._rows.reader import describe, read_rows
from noflip.v1.results import Row


class Rows(RowOptions):
    """Says how to read data whose columns or labels are not the usual ones.

    Wherever the client takes rows, it takes either this or the bare data: a list of dicts or of
    (text, label) pairs, a pandas or Polars frame, a Hugging Face dataset, an Arrow table, or the
    path of a Parquet, JSON Lines, CSV or TSV file.

        client.update("intents", train=noflip.Rows(frame, text_column="body", label_column="team"))
    """

    def read(self) -> list[Row]:
        """Returns the labelled rows as they would be sent, or raises RowsError."""
        return [Row(**row._asdict(), confidence=None) for row in read_rows(describe(self, "rows"))]
