"""Plans the calls that send any amount of feedback. The blocking and asyncio clients make them."""

import uuid
from collections.abc import Iterator
from typing import Literal

from noflip._arguments import choice, id_in
from noflip._result import convert
from noflip._rows.batches import batches, row_size
from noflip._rows.options import Data
from noflip._rows.reader import describe, read_rows
from noflip._rows.sources import Label, dataset_id, text_or_rows
from noflip._warnings import warn
from noflip.errors import NoflipError, RowsError
from noflip.v1 import results
from noflip.v1.prediction_pb2 import SendFeedbackRequest, SendFeedbackResponse

BATCH_ROWS = 1024
Source = Literal["complaint", "sample"]


class FeedbackPlan:
    """Send each of `requests()`, and give its reply to `take` before you ask for the next."""

    def __init__(
        self,
        model: str,
        rows: Data,
        label: Label | None,
        release: str | results.Release | None,
        source: Source,
        request_id: str | None,
    ) -> None:
        if label is None and (id := dataset_id(rows)):
            raise RowsError(f"feedback takes the rows themselves, as from datasets.rows({id!r})")
        self._model = model
        self._source = choice(SendFeedbackRequest.Source, source, "source")
        self._rows = read_rows(describe(text_or_rows(rows, label), "feedback"))
        self._request_id = request_id or uuid.uuid4().hex
        self._sent = 0
        self._total = SendFeedbackResponse(release=id_in(model, release))

    def requests(self) -> Iterator[SendFeedbackRequest]:
        for batch in batches(self._rows, row_size, BATCH_ROWS):
            yield SendFeedbackRequest(
                model=self._model,
                rows=[
                    SendFeedbackRequest.Item(
                        id=r.id, text=r.text, text_pair=r.text_pair, label=r.label
                    )
                    for r in batch
                ],
                release=self._total.release,
                source=self._source,
                # Each batch needs an id of its own, which a repeat of the whole must arrive at too.
                request_id=self._request_id + (f".{self._sent}" if self._sent else ""),
            )
            self._sent += len(batch)

    def take(self, reply: SendFeedbackResponse) -> None:
        total = self._total
        total.release = reply.release
        for count in ("rows", "correct", "negative_flips", "positive_flips"):
            setattr(total, count, getattr(total, count) + getattr(reply, count))
        total.warnings.extend([each for each in reply.warnings if each not in total.warnings])

    def explain(self, error: NoflipError) -> None:
        """Makes an error say how much had gone through."""
        error.request_id = self._request_id
        if self._sent:
            error.args = (f"after taking the first {self._sent:,} rows: {error}",)

    def result(self) -> results.SendFeedbackResponse:
        warn(self._total.warnings)
        return convert(results.SendFeedbackResponse, self._total)
