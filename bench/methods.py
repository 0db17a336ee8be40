"""Every method of updating, on three data sets. Writes their tables in docs/benchmarks.md.

It takes hours. Results go to bench/results as they come, and a run that has one there is skipped,
so it can be stopped and started again. Delete a line there to have that run done again.
"""

import argparse
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch

import method_tables as tables
from inputs import add_data_flag
from method_lab import SCENARIOS, Lab
from method_rows import case_of
from pages import write_tables
from programs import api

PARTS = ("paper", "varied", "traffic", "others")


def fill(lab: Lab, parts: list[str]) -> None:
    """Gets whatever the tables lack from this lab."""
    work: list[tuple[str, str, tables.Measure]] = []
    if lab.encoder == "roberta":
        work += [("paper", "add-data", measure) for measure in tables.ROBERTA.values()]
    else:
        for name, measure in [*tables.MAIN.items(), *tables.EQUAL.items()]:
            work += [("varied" if name == "varied" else "paper", s, measure) for s in SCENARIOS]
        if (lab.data, lab.seed) == ("massive", 1):
            work += [("traffic", scenario, tables.with_traffic) for scenario in SCENARIOS]
        if lab.data == "massive":
            others = tables.ON_ONE_SEED.get(lab.seed, {})
            work += [("others", "add-data", m) for n, m in others.items() if n != "varied"]
    for part, scenario, measure in work:
        if part in parts:
            measure(case_of(lab, scenario))


def check_data(lab: Lab) -> None:
    folders = (*SCENARIOS.values(), "updated")
    splits = ["test", *(f"{folder}/{side}" for folder in folders for side in ("train", "dev"))]
    if lab.data == "massive":
        splits.append("traffic")
    lab.inputs.check(*(f"{lab.data}/{split}" for split in splits))


def run_labs(
    description: str | None,
    every_lab: Sequence[tuple[str, str, int]],
    every_part: Sequence[str],
    fill_lab: Callable[[Lab, list[str]], None],
    page_tables: Mapping[str, Callable[[], str]],
) -> None:
    """Fills the labs that the command line names. A lab's store goes once nothing is lacking."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("labs", nargs="*", default=["*"], help="such as '*-massive-1', or '*-1'")
    add_data_flag(parser, required=False)
    parser.add_argument(
        "--parts", nargs="*", choices=every_part, default=every_part, help="none: only write"
    )
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    if options.parts and not options.data:
        parser.error("--data is required, unless an empty --parts asks only to write the tables")
    labs = [Lab(*lab, options.data) for lab in every_lab]
    labs = [lab for lab in labs if any(fnmatch(lab.name, wanted) for wanted in options.labs)]
    if options.parts:
        for lab in labs:
            check_data(lab)

    def run(lab: Lab) -> None:
        complete = False
        try:
            fill_lab(lab, list(options.parts))
            complete = set(options.parts) == set(every_part)
        finally:
            lab.close(discard=complete)

    api()  # It is generated once, and not by several threads.
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(run, labs))
    write_tables(page_tables)


if __name__ == "__main__":
    minilms = [("minilm", data, seed) for seed in tables.SEEDS for data in tables.DATA]
    run_labs(__doc__, [("roberta", "massive", 1), *minilms], PARTS, fill, tables.TABLES)
