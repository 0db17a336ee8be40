"""The tables on the default first model and update in docs/benchmarks.md."""

from collections.abc import Callable
from contextlib import suppress
from statistics import mean

import chains
import first_models
import method_rows as rows
from method_lab import SCENARIOS, Case, Lab, MissingResultError
from method_tables import DATA, SEEDS, Measure, cell, known
from pages import table

INTENTS = ("massive", "banking77")
AS_PROPOSED: dict[str, Measure] = {
    "old": rows.old_row,
    "new alone": lambda case: rows.at(rows.finetune(case), 0),
    "guarded": lambda case: rows.as_proposed(rows.default(case)),
}
AT_TARGET: dict[str, Measure] = {
    "plain": lambda case: rows.at_equal_accuracy(rows.finetune(case)),
    "guarded": lambda case: rows.at_equal_accuracy(rows.default(case)),
}
WITH_TRAFFIC = AT_TARGET | {"guarded": lambda case: rows.at_equal_accuracy(rows.with_traffic(case))}
ROBERTA = AS_PROPOSED | {"new alone": lambda case: rows.at(rows.default(case), 0)}


def cases() -> dict[str, list[Case]]:
    return {
        f"{DATA[data]}, {scenario.replace('-', ' ')}": [
            rows.case_of(Lab("default", data, seed), scenario) for seed in SEEDS
        ]
        for scenario in SCENARIOS
        for data in DATA
    }


def first_table() -> str:
    lines = []
    for data in INTENTS:
        for name, size in first_models.SIZES.items():
            runs = []
            for seed in SEEDS:
                with suppress(MissingResultError):
                    runs.append(first_models.measure(Lab("default", data, seed), size))
            if not runs:
                continue
            ours, theirs = (
                mean(100 * run[key] / run["rows"] for run in runs)
                for key in ("correct", "baseline_correct")
            )
            figures = [f"{theirs:.1f}", f"{ours:.1f}", f"{ours - theirs:+.1f}"]
            lines.append([f"{DATA[data]}, {name}", str(len(runs)), *figures])
    return table(["", "seeds", "logistic regression", "noflip", "difference"], *lines)


def proposed_table() -> str:
    lines = []
    for name, seeds in cases().items():
        found = known(seeds, *AS_PROPOSED.values())
        if guarded := found[-1]:
            alphas = ", ".join(f"{row.alpha:g}" for row in guarded)
            models = f"{mean(row.models for row in guarded):.2f}"
            lines.append([name, *map(cell, found), alphas, models])
    return table(["", *AS_PROPOSED, "alpha", "models run for a text"], *lines)


def ratio_table(measures: dict[str, Measure]) -> str:
    lines, sums = [], [0.0, 0.0]
    for name, seeds in cases().items():
        # Where new gains nothing, both sides are old itself, and there is nothing to compare.
        both = zip(*known(seeds, *measures.values()), strict=True)
        sides = list(zip(*(pair for pair in both if pair[0].alpha < 1), strict=True))
        if not sides:
            continue
        plain, guarded = (mean(row.nfr for row in side) for side in sides)
        sums = [sums[0] + plain, sums[1] + guarded]
        added = " / ".join(f"{mean(row.added_accuracy for row in side):.1f}" for side in sides)
        figures = [f"{plain:.2f}", f"{guarded:.2f}", f"{guarded / plain:.2f}"]
        accuracy = f"{mean(row.accuracy for row in sides[0]):.1f}"
        figures.append(added * ("classes" in name))
        lines.append([name, str(len(sides[0])), accuracy, *figures])
    if lines:
        lines.append(["sum", "", "", *(f"{x:.2f}" for x in (*sums, sums[1] / sums[0])), ""])
    head = ["", "seeds", "accuracy", "plain, NFR", "guarded, NFR", "ratio"]
    return table([*head, "added labels, plain / guarded"], *lines)


def roberta_table() -> str:
    found = known(
        [rows.case_of(Lab("default_roberta", "massive", 1), "add-data")], *ROBERTA.values()
    )
    lines = [[*map(cell, found), f"{row.alpha:g}", f"{row.models:.2f}"] for row in found[-1]]
    return table([*ROBERTA, "alpha", "models run for a text"], *lines)


def chain_table() -> str:
    lines = []
    for blend in ("plain", "guarded"):
        with suppress(MissingResultError):
            first, *steps = chains.measure(Lab("default", "massive", 1), blend)
            total, last = first["rows"], steps[-1]
            lines.append(
                [
                    blend,
                    ", ".join(f"{step['alpha']:g}" for step in steps),
                    f"{100 * first['correct'] / total:.1f} to {100 * last['correct'] / total:.1f}",
                    f"{sum(100 * step['flips'] for step in steps) / total:.2f}",
                    f"{1 + last['earlier_runs'] / total:.2f}",
                ]
            )
    return table(["", "alphas", "accuracy", "NFR, summed", "models run at the end"], *lines)


TABLES: dict[str, Callable[[], str]] = {
    "first models": first_table,
    "default as proposed": proposed_table,
    "default at equal accuracy": lambda: ratio_table(AT_TARGET),
    "default with traffic": lambda: ratio_table(WITH_TRAFFIC),
    "default on roberta-base": roberta_table,
    "chain": chain_table,
}
