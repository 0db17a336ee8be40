"""Draws a curve as SVG, so that a notebook needs no plotting library to show it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

PANEL_WIDTH, HEIGHT = 360, 280
LEFT, RIGHT, TOP, BOTTOM = 52, 344, 52, 236  # The edges of the axes within a panel.
INK, GRID, BLUE, RED = "#333", "#e4e4e4", "#1f66c1", "#c8401e"
Rows = Sequence[Mapping[str, Any]]


def _ticks(low: float, high: float) -> list[float]:
    """Returns round rates that span `low` to `high` in about five steps."""
    least = max(high - low, 0.001) / 5
    unit = 10 ** math.floor(math.log10(least))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)
    first = math.floor(low / step)
    last = max(math.ceil(round(high / step, 9)), first + 1)
    return [i * step for i in range(first, last + 1)]


def _text(x: float, y: float, words: str, anchor: str = "middle", weight: str = "normal") -> str:
    return (
        f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" font-weight="{weight}"'
        f' fill="{INK}">{words}</text>'
    )


def _line(x1: float, y1: float, x2: float, y2: float, colour: str, dashes: str = "none") -> str:
    return (
        f'<path d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}" stroke="{colour}"'
        f' stroke-dasharray="{dashes}"/>'
    )


def _panel(rows: Rows, key: str, colour: str, old: float | None, proposed: float | None) -> str:
    rates = [row[key + end] for row in rows for end in ("_low", "_high")]
    rates.append(old or 0.0)
    ticks = _ticks(min(rates), max(rates))

    def x(alpha: float) -> float:
        return LEFT + alpha * (RIGHT - LEFT)

    def y(rate: float) -> float:
        return BOTTOM - (rate - ticks[0]) / (ticks[-1] - ticks[0]) * (BOTTOM - TOP)

    def points(name: str, along: Rows) -> str:
        return " ".join(f"{x(row['alpha']):.1f},{y(row[name]):.1f}" for row in along)

    parts = [_text(x(0.5), BOTTOM + 36, "alpha, from new (0) to old (1)")]
    parts += [_text(x(i / 5), BOTTOM + 17, f"{i / 5:g}") for i in range(6)]
    for tick in ticks:
        parts.append(_line(LEFT, y(tick), RIGHT, y(tick), GRID))
        parts.append(_text(LEFT - 7, y(tick) + 4, f"{tick * 100:.4g}%", "end"))
    band = f"{points(key + '_low', rows)} {points(key + '_high', rows[::-1])}"
    parts.append(f'<polygon points="{band}" fill="{colour}" opacity="0.13"/>')
    if old is not None:
        parts.append(_line(LEFT, y(old), RIGHT, y(old), INK, "2 3"))
    if proposed is not None:
        parts.append(_line(x(proposed), TOP, x(proposed), BOTTOM, INK, "6 4"))
    parts.append(
        f'<polyline points="{points(key, rows)}" fill="none" stroke="{colour}" stroke-width="2"/>'
    )
    parts += [
        f'<circle cx="{x(row["alpha"]):.1f}" cy="{y(row[key]):.1f}" fill="{colour}"'
        f' r="{4.5 if row["proposed"] else 2.5}"><title>alpha {row["alpha"]:g}: {row[key]:.2%},'
        f" {row['positive_flips']} fixed, {row['negative_flips']} broken</title></circle>"
        for row in rows
    ]
    return "".join(parts)


def plot(rows: Rows, proposed: float | None) -> str:
    """The picture has only numbers and fixed words, so nothing in it needs escaping."""
    if not rows:
        raise ValueError("the curve has no points to draw")
    old = rows[0]["old_accuracy"]
    basis = f"{rows[0]['rows']:,} rows; bands are 95% intervals"
    marked = "" if proposed is None else f"Dashed: the proposed alpha, {proposed:g}. "
    width = 2 * PANEL_WIDTH
    # The white background keeps the picture readable in a dark notebook.
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" viewBox="0 0 {width} {HEIGHT}"'
        ' style="max-width:100%" font-family="sans-serif" font-size="12" role="img"'
        ' aria-label="Accuracy and negative flip rate along alpha">'
        f'<rect width="{width}" height="{HEIGHT}" fill="#fff"/>'
        + _text(LEFT, 16, f"{marked}Dotted: old, {old:.1%}. {basis}.", "start")
        + _text(LEFT, TOP - 12, "Accuracy", "start", "bold")
        + _panel(rows, "accuracy", BLUE, old, proposed)
        + f'<g transform="translate({PANEL_WIDTH})">'
        + _text(LEFT, TOP - 12, "Negative flip rate", "start", "bold")
        + _panel(rows, "negative_flip_rate", RED, None, proposed)
        + "</g></svg>"
    )
