"""The tables on changes of meaning in docs/benchmarks.md, from whatever results there are."""

import statistics
from collections.abc import Callable, Sequence

from conflict_cases import PARTS, TOP_UPDATES
from method_lab import Lab, Record
from pages import table

Figures = Sequence[float]  # For each part, the percentage that is right.

COLUMNS = {"v1": "V1 only", "mix": "direct mix", "default": "default", "oracle": "oracle"}
STRATEGIES = ("upsample", "two-stage", "multitask", "select-remove", "select-intent")
CURVE = (25, 50)
# From appendix D of Gaddy et al. (2020). Their best, select-intent, stands beside our default.
PAPER_MEAN = [(0, 71.7, 76), (3.1, 71.2, 75.4), (68.3, 68.2, 78), (78.4, 70, 75.6)]
PAPER_ARRIVAL = {
    "v1": (0, 75.4, 78.8),
    "mix": (0.8, 70, 77.8),
    "upsample": (0, 74.8, 77.6),
    "two-stage": (58.2, 35, 78.8),
    "multitask": (66.8, 61.6, 82),
    "select-remove": (51.4, 72.8, 78),
    "select-intent": (68.2, 69.8, 79.4),
    "oracle": (80.2, 72.2, 78),
}


def result(case: str, run: str, model: str = "all") -> Record:
    return dict(Lab("minilm", f"conflicts-{case}", 1).results.get(f"{model}/{run}", {}))


def figures(record: Record) -> Figures:
    return [100 * record[part][0] / record[part][1] for part in PARTS] if record else []


def cell(parts: Figures, digits: int = 0) -> str:
    return " / ".join(f"{part:.{digits}f}" for part in parts) or "not run"


def line(name: str, runs: Sequence[Figures], digits: int) -> list[str]:
    closed = ""
    if all(runs):
        _, mix, ours, oracle = map(statistics.mean, runs)
        closed = f"{(ours - mix) / (oracle - mix):.0%}"
    return [name, *(cell(run, digits) for run in runs), closed]


def runs_of(case: str) -> list[Figures]:
    return [figures(result(case, run)) for run in COLUMNS]


def top_table() -> str:
    updates = {update: runs_of(update) for update in TOP_UPDATES}
    lines = [line(f"`{update}`", runs, 0) for update, runs in updates.items()]
    if all(map(all, updates.values())):
        columns = zip(*updates.values(), strict=True)
        means = [[statistics.mean(p) for p in zip(*column, strict=True)] for column in columns]
        lines.append(line("mean", means, 1))
    lines.append(line("the paper's mean", PAPER_MEAN, 1))
    return table(["", *COLUMNS.values(), "gap closed"], *lines)


def classifier_table() -> str:
    return table(["", *COLUMNS.values(), "gap closed"], line("MASSIVE", runs_of("massive"), 1))


def findings_table() -> str:
    def labels(names: Sequence[str]) -> str:
        return ", ".join(f"`{name}`" for name in names)

    lines = []
    for case in (*TOP_UPDATES, "massive"):
        if record := result(case, "default"):
            found = [f"{labels(old)} to `{new}`" for old, new in record.get("changes", [])]
            counts = [str(record.get(count, "")) for count in ("stale", "judged", "both")]
            name = "MASSIVE" if case == "massive" else f"`{case}`"
            lines.append([name, "; ".join(found) or "nothing", *counts, f"{record['alpha']:g}"])
    return table(["", "found", "stale rows", "judged stale", "both", "alpha"], *lines)


def strategies_table() -> str:
    lines = []
    for run in ("v1", "mix", *STRATEGIES, "default", "oracle"):
        paper = cell(PAPER_ARRIVAL[run]) if run in PAPER_ARRIVAL else ""
        lines.append([COLUMNS.get(run, f"`{run}`"), cell(figures(result("arrival", run))), paper])
    return table(["", "noflip", "the paper"], *lines)


def curve_table() -> str:
    runs = {
        "clean": "no stale rows, direct mix",
        "mix": "50 stale rows, direct mix",
        "default": "50 stale rows, default",
    }
    lines = [
        [name, *(cell(figures(result("arrival", f"{run} {n}", "few"))[:1]) for n in CURVE)]
        for run, name in runs.items()
    ]
    return table(["", *(f"{n} changed rows" for n in CURVE)], *lines)


TABLES: dict[str, Callable[[], str]] = {
    "top": top_table,
    "classifier": classifier_table,
    "findings": findings_table,
    "strategies": strategies_table,
    "curve": curve_table,
}
