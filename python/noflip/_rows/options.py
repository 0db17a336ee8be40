"""Some data, and how to read it."""

import dataclasses
import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

# Any stands for noflip.Rows, and for the frames of libraries that the package does not depend on.
Data: TypeAlias = str | os.PathLike[str] | Iterable[Any] | Any


@dataclasses.dataclass(frozen=True, eq=False)
class RowOptions:
    data: Data = dataclasses.field(repr=False)
    _: dataclasses.KW_ONLY
    text_column: Hashable = None
    label_column: Hashable = None
    label_names: Sequence[str] | Mapping[int, str] | None = None
    """The names of numbered labels. With them, -1 means that a row has no label."""
    drop_unlabelled: bool = False
    """Leaves out the rows that have no label, where they would be refused."""
    literal_labels: bool = False
    """Takes "NA", "None", -1, 2.5 and the like as labels."""
    name: str = ""
    """What errors and warnings call these rows."""
