"""The tables on training methods in docs/benchmarks.md, from whatever results there are."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import method_rows as rows
from method_lab import SCENARIOS, Case, Lab, MissingResultError
from method_rows import Row
from pages import table

DATA = {"massive": "MASSIVE", "banking77": "Banking77", "ag_news": "AG News"}
SEEDS = (1, 2, 3)
STUDENT_T = {2: 12.706, 3: 4.303}  # For a 95% interval, by the number of seeds.

Measure = Callable[[Case], Row]

MAIN: dict[str, Measure] = {
    "old": rows.old_row,
    "retrain": rows.retrain_row,
    "finetune": lambda case: rows.at(rows.finetune(case), 0),
    "plain blend": lambda case: rows.as_proposed(rows.finetune(case)),
    "Fisher blend": lambda case: rows.as_proposed(rows.fisher(case)),
    "varied": lambda case: rows.as_proposed(rows.varied(case)),
}
EQUAL: dict[str, Measure] = {
    "paper": lambda case: rows.at_equal_accuracy(rows.finetune(case)),
    "varied": lambda case: rows.at_equal_accuracy(rows.varied(case)),
}
ROBERTA = {name: MAIN[name] for name in ("old", "finetune", "plain blend")}
ROBERTA_IN_PAPER = {"old": "81.8", "finetune": "83.2 / 2.8", "plain blend": "83.4 / 1.4"}


def with_traffic(case: Case) -> Row:
    return rows.at_equal_accuracy(rows.self_trained(case))


def _chosen(method: str) -> Measure:
    return lambda case: rows.chosen_on_dev(case, method)


OTHERS: dict[str, Measure] = {
    "finetune": MAIN["finetune"],
    **{method: _chosen(method) for method in rows.SETTINGS},
    "plain blend": MAIN["plain blend"],
    "`--only`": lambda case: rows.at(rows.only(case), 0),
    "`--only`, blended": lambda case: rows.as_proposed(rows.only(case)),
    "varied": MAIN["varied"],
}
AVERAGES: dict[str, Measure] = {
    "finetune": MAIN["finetune"],
    "plain blend": MAIN["plain blend"],
    "soup of 2, blended": lambda case: rows.as_proposed(rows.soup(case, 2)),
    "soup of 4, blended": lambda case: rows.as_proposed(rows.soup(case, 4)),
    "varied": MAIN["varied"],
}
ON_ONE_SEED = {1: OTHERS, 3: AVERAGES}  # On MASSIVE with added data.


def known(cases: Sequence[Case], *measures: Measure) -> list[list[Row]]:
    """For each measure its rows, over the cases that have results for all of them."""
    found = []
    for case in cases:
        with suppress(MissingResultError):
            found.append([measure(case) for measure in measures])
    return [[row[i] for row in found] for i in range(len(measures))]


def spread(values: Sequence[float], digits: int = 1) -> str:
    text = f"{statistics.mean(values):.{digits}f}"
    if len(values) == 1:
        return text
    half = STUDENT_T[len(values)] * statistics.stdev(values) / len(values) ** 0.5
    return f"{text} ±{half:.{digits}f}"


def cell(seeds: Sequence[Row], wanted: int = 1) -> str:
    if not seeds:
        return "not run"
    text = spread([row.accuracy for row in seeds])
    if any(row.alpha < 1 for row in seeds):
        text += " / " + spread([row.nfr for row in seeds], 2)
    return text + (f" ({len(seeds)} of {wanted} seeds)" if len(seeds) < wanted else "")


def six_cases(data_sets: Sequence[str] = tuple(DATA)) -> Iterator[tuple[str, list[Case]]]:
    labs = {data: [Lab("minilm", data, seed) for seed in SEEDS] for data in data_sets}
    for scenario in SCENARIOS:
        for data in data_sets:
            name = f"{DATA[data]}, {scenario.replace('-', ' ')}"
            yield name, [rows.case_of(lab, scenario) for lab in labs[data]]


def main_table() -> str:
    lines = [
        [name, *(cell(known(cases, measure)[0], len(SEEDS)) for measure in MAIN.values())]
        for name, cases in six_cases()
    ]
    return table(["", *MAIN], *lines)


def added_table() -> str:
    measures = list(MAIN.items())[1:]
    lines = []
    for name, cases in list(six_cases())[len(DATA) :]:
        found = [[row.added_accuracy for row in known(cases, m)[0]] for _, m in measures]
        lines.append([name, *(spread(seeds) if seeds else "not run" for seeds in found)])
    return table(["", *dict(measures)], *lines)


def ratio_table(ours: Measure, data_sets: Sequence[str]) -> str:
    def mean_nfr(side: list[Row]) -> float:
        return statistics.mean(row.nfr for row in side)

    lines, means, times = [], [], []
    for name, cases in six_cases(data_sets):
        # Where finetune gains nothing, both sides are old itself, and there is nothing to compare.
        both = zip(*known(cases, EQUAL["paper"], ours), strict=True)
        pairs = [pair for pair in both if pair[0].alpha < 1]
        if not pairs:
            lines.append([name, "0", *["not run"] * 5])
            continue
        paper, varied = (list(side) for side in zip(*pairs, strict=True))
        means.append((mean_nfr(paper), mean_nfr(varied)))
        times.append(sum(row.seconds for row in varied) / sum(row.seconds for row in paper))
        missed = sum(bool(row.note) for row in varied)
        ratio = f"{means[-1][1] / means[-1][0]:.0%}" + (
            f" ({missed} not reached)" if missed else ""
        )
        accuracy = f"{statistics.mean(row.accuracy for row in paper):.1f}"
        flips = [spread([row.nfr for row in side], 2) for side in (paper, varied)]
        lines.append([name, str(len(paper)), accuracy, *flips, ratio, f"{times[-1]:.1f}"])
    if means:
        theirs, own = (statistics.mean(side) for side in zip(*means, strict=True))
        figures = [f"{theirs:.2f}", f"{own:.2f}", f"{own / theirs:.0%}"]
        lines.append(["mean of the cases", "", "", *figures, f"{statistics.mean(times):.1f}"])
    head = ["", "seeds", "accuracy", "paper's blend, NFR", "varied, NFR", "flips", "training time"]
    return table(head, *lines)


def others_table(seed: int) -> str:
    case = rows.case_of(Lab("minilm", "massive", seed), "add-data")
    lines = []
    for name, measure in ON_ONE_SEED[seed].items():
        plain, found = known([case], MAIN["finetune"], measure)
        details = ["", "", ""]
        if found:
            row = found[0]
            details = [row.note, f"{row.alpha:g}", f"{row.seconds / plain[0].seconds:.1f}"]
        lines.append([name, cell(found), *details])
    return table(["", "accuracy / NFR", "chosen on dev", "alpha", "training time"], *lines)


def roberta_table() -> str:
    case = rows.case_of(Lab("roberta", "massive", 1), "add-data")
    ours = [cell(known([case], measure)[0]) for measure in ROBERTA.values()]
    return table(["", *ROBERTA], ["noflip", *ours], ["the paper", *ROBERTA_IN_PAPER.values()])


TABLES: dict[str, Callable[[], str]] = {
    "equal accuracy": lambda: ratio_table(EQUAL["varied"], tuple(DATA)),
    "with traffic": lambda: ratio_table(with_traffic, ["massive"]),
    "six cases": main_table,
    "added classes": added_table,
    "other methods": lambda: others_table(1),
    "averages": lambda: others_table(3),
    "roberta-base": roberta_table,
}
