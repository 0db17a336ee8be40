"""The client of noflip, which updates text classifiers with few negative flips.

    client = noflip.Client("127.0.0.1:8470")
    update = client.update("intents", train=frame, max_nfr=0.01)
    client.release("intents", update=update.id)
    client.predict("intents", ["wake me at seven"])[0].label

`noflip.v1` has the generated code: the classes of all results, and the API's messages and stubs.
"""

from noflip._async_client import AsyncClient
from noflip._client import Client
from noflip._curve import Curve, CurveRow
from noflip._folders import Export
from noflip._jobs import StartedJob
from noflip._predictions import Predictions
from noflip._rows.rows import Rows
from noflip.errors import (
    AccessError,
    CheckFailedError,
    ConflictError,
    DeadlineExceededError,
    FailedPreconditionError,
    InvalidArgumentError,
    JobFailedError,
    NoflipError,
    NoflipWarning,
    NotFoundError,
    ResourceExhaustedError,
    RowsError,
    UnavailableError,
)
from noflip.v1.results import (
    Checkpoint,
    Comparison,
    Dataset,
    Evaluation,
    Explanation,
    Job,
    Model,
    Pin,
    Point,
    Prediction,
    Release,
    ReviewSheet,
    Row,
    Sweep,
    Update,
)

__version__ = "0.1.0"
__all__ = [
    "AccessError",
    "AsyncClient",
    "CheckFailedError",
    "Checkpoint",
    "Client",
    "Comparison",
    "ConflictError",
    "Curve",
    "CurveRow",
    "Dataset",
    "DeadlineExceededError",
    "Evaluation",
    "Explanation",
    "Export",
    "FailedPreconditionError",
    "InvalidArgumentError",
    "Job",
    "JobFailedError",
    "Model",
    "NoflipError",
    "NoflipWarning",
    "NotFoundError",
    "Pin",
    "Point",
    "Prediction",
    "Predictions",
    "Release",
    "ResourceExhaustedError",
    "ReviewSheet",
    "Row",
    "Rows",
    "RowsError",
    "StartedJob",
    "Sweep",
    "UnavailableError",
    "Update",
]
