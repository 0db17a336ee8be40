"""Draws many sheets from one update's answers, to see how often their intervals cover the truth."""

import math
import random
from functools import cache
from statistics import mean

from method_lab import Record

LABELS = 150
RUNS = 2000


def at_most(count: int, total: int, rate: float) -> float:
    """The binomial distribution function."""
    return sum(
        math.exp(
            math.log(math.comb(total, k)) + k * math.log(rate) + (total - k) * math.log1p(-rate)
        )
        for k in range(count + 1)
    )


@cache
def interval(count: int, total: int) -> tuple[float, float]:
    """The 95% Clopper-Pearson interval."""

    def solve(most: int, chance: float) -> float:
        low, high = 0.0, 1.0
        for _ in range(40):
            middle = (low + high) / 2
            low, high = (middle, high) if at_most(most, total, middle) > chance else (low, middle)
        return low

    return solve(count - 1, 0.975) if count else 0, solve(count, 0.025)


def gain_interval(fixed: int, broken: int, total: int) -> tuple[float, float]:
    middle = (fixed - broken) / (total + 2)
    reach = 1.96 * math.sqrt(((fixed + broken + 1) / (total + 2) - middle**2) / (total + 2))
    return middle - reach, middle + reach


def check_agrees(estimate: Record) -> None:
    """The simulation must have the server's own arithmetic."""
    fixed, broken, rows = (
        estimate[key] for key in ("positive_flips", "negative_flips", "equivalent_rows")
    )
    ours = (*interval(broken, rows), *gain_interval(fixed, broken, rows))
    theirs = [
        estimate[key][end]
        for key in ("negative_flip_rate_interval", "gain_interval")
        for end in ("low", "high")
    ]
    if any(abs(a - b) > 1e-6 for a, b in zip(ours, theirs, strict=True)):
        raise RuntimeError(f"the server's intervals are {theirs}, and the simulation's {ours}")


def simulate(changed: list[int], requests: int) -> Record:
    """`changed` has -1, 0 or 1 for each request with another answer: broken, still wrong, or fixed.

    Each run draws its requests anew from those, so the truth is that of the traffic behind them.
    """
    draw, everything = random.Random(1), [*changed, *[None] * (requests - len(changed))]
    nfr, gain = changed.count(-1) / requests, sum(changed) / requests
    sheets, gains, plain = [], [], []
    for _ in range(RUNS):
        kept = draw.choices(everything, k=requests)
        differing = [outcome for outcome in kept if outcome is not None]
        sheet = differing[:LABELS]
        rows = len(sheet) * requests // len(differing)
        sheets.append(interval(sheet.count(-1), rows))
        gains.append(gain_interval(sheet.count(1), sheet.count(-1), rows))
        plain.append(interval(kept[:LABELS].count(-1), LABELS))
    return {
        "changed": len(changed),
        "nfr": nfr,
        "covered": mean(low <= nfr <= high for low, high in sheets),
        "gain_covered": mean(low <= gain <= high for low, high in gains),
        "width": mean(high - low for low, high in sheets),
        "random_width": mean(high - low for low, high in plain),
    }
