"""An update's figures along alpha, as rows."""

from __future__ import annotations

import html
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypedDict

from noflip._plot import plot

if TYPE_CHECKING:
    from noflip.v1.results import Interval, Point


class CurveRow(TypedDict):
    """One alpha's figures. Rates are fractions, with 95% intervals from `_low` to `_high`."""

    alpha: float
    accuracy: float
    negative_flip_rate: float
    positive_flips: int
    negative_flips: int
    rows: int
    old_accuracy: float
    accuracy_low: float
    accuracy_high: float
    negative_flip_rate_low: float
    negative_flip_rate_high: float
    abstentions: int
    proposed: bool


def _bounds(interval: Interval | None, rate: float) -> tuple[float, float]:
    return (interval.low, interval.high) if interval else (rate, rate)


def _row(point: Point, proposed_alpha: float | None) -> CurveRow:
    accuracy = _bounds(point.accuracy_interval, point.accuracy)
    flips = _bounds(point.negative_flip_rate_interval, point.negative_flip_rate)
    return CurveRow(
        alpha=point.alpha or 0.0,
        accuracy=point.accuracy,
        negative_flip_rate=point.negative_flip_rate,
        positive_flips=point.positive_flips,
        negative_flips=point.negative_flips,
        rows=point.rows,
        old_accuracy=point.old_accuracy,
        accuracy_low=accuracy[0],
        accuracy_high=accuracy[1],
        negative_flip_rate_low=flips[0],
        negative_flip_rate_high=flips[1],
        abstentions=point.abstentions,
        proposed=point.alpha == proposed_alpha,
    )


class Curve(list[CurveRow]):
    """A list with a dict for each alpha. pandas and Polars take it, and a notebook plots it."""

    def __init__(self, rows: Iterable[CurveRow] = (), proposed_alpha: float | None = None) -> None:
        super().__init__(rows)
        self.proposed_alpha = proposed_alpha

    def __repr__(self) -> str:
        lines = [
            f"{row['alpha']:5.2f}  {row['accuracy']:8.1%}  {row['positive_flips']:5}"
            f"  {row['negative_flips']:6}  {row['negative_flip_rate']:6.2%}"
            + ("  proposed" if row["proposed"] else "")
            for row in self
        ]
        return "\n".join(["alpha  accuracy  fixed  broken     NFR", *lines])

    def to_svg(self) -> str:
        """Draws accuracy and the negative flip rate along alpha."""
        return plot(self, self.proposed_alpha)

    def _repr_svg_(self) -> str | None:
        return self.to_svg() if self else None


class HasCurve:
    """Gives an update or a sweep its `curve`, and its view in a notebook."""

    model: str
    points: list[Point]
    proposed_alpha: float | None
    warnings: list[str]

    @property
    def curve(self) -> Curve:
        """Accuracy and flips by rising alpha."""
        return Curve((_row(each, self.proposed_alpha) for each in self.points), self.proposed_alpha)

    def _repr_html_(self) -> str:
        # An update has an id and a proposal, and a sweep names its update.
        title = f"{self.model} {getattr(self, 'id', '') or getattr(self, 'update', '')}"
        notes = [getattr(self, "proposal", ""), *(f"Warning: {each}" for each in self.warnings)]
        paragraphs = "".join(f"<p>{html.escape(note)}</p>" for note in notes if note)
        # These classes keep a notebook from typesetting the dollar signs of a label as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><strong>{html.escape(title)}</strong>'
            f"{paragraphs}{self.curve.to_svg() if self.points else ''}</div>"
        )
