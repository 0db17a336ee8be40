"""Every method of updating, on three data sets. Writes their tables in docs/benchmarks.md.

It takes hours. Results go to bench/results as they come, and a run that has one there is skipped,
so it can be stopped and started again. Delete a line there to have that run done again.
"""

import argparse
import os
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
    """Gets whatever the tables lack from this lab. Its store goes once nothing is lacking."""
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
    complete = False
    try:
        for part, scenario, measure in work:
            if part in parts:
                measure(case_of(lab, scenario))
        complete = set(parts) == set(PARTS)
    finally:
        lab.close(discard=complete)


def check_data(lab: Lab) -> None:
    folders = (*SCENARIOS.values(), "updated")
    splits = ["test", *(f"{folder}/{side}" for folder in folders for side in ("train", "dev"))]
    if lab.data == "massive":
        splits.append("traffic")
    lab.inputs.check(*(f"{lab.data}/{split}" for split in splits))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labs", nargs="*", default=["*"], help="such as minilm-massive-1, or '*-1'")
    add_data_flag(parser, required=False)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS, help="none: only write")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    folder = options.data
    if options.parts and not folder:
        parser.error("--data is required, unless an empty --parts asks only to write the tables")
    labs = [Lab("roberta", "massive", 1, folder)]
    labs += [Lab("minilm", data, seed, folder) for seed in tables.SEEDS for data in tables.DATA]
    labs = [lab for lab in labs if any(fnmatch(lab.name, wanted) for wanted in options.labs)]
    if options.parts:
        for lab in labs:
            check_data(lab)
    api()  # It is generated once, and not by several threads.
    with ThreadPoolExecutor(options.jobs) as pool:
        for done in [pool.submit(fill, lab, list(options.parts)) for lab in labs]:
            done.result()
    write_tables(tables.TABLES)


if __name__ == "__main__":
    main()
