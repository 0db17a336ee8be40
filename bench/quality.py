"""What the defaults gain and break on a test split: train, update and sweep, for each seed."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from inputs import MINILM, data_file, rows_flags
from programs import Server

SCENARIOS = {"add-data": "old_less_data", "add-classes": "old_fewer_classes"}
COLUMNS = ["old", "new", "new NFR", "alpha", "blend", "blend NFR", "train s", "update s"]


def measure(server: Server, options: argparse.Namespace, seed: int) -> list[float]:
    """One row of COLUMNS. Alpha is proposed on dev, before the test split is read."""
    model = f"seed{seed}"
    old_rows = rows_flags(f"{options.data}/{SCENARIOS[options.scenario]}")
    start = time.perf_counter()
    server.json("train", model, "--base", options.base, *old_rows, "--seed", seed)
    trained = time.perf_counter()
    update = server.json("update", model, *rows_flags(f"{options.data}/updated"), "--seed", seed)
    seconds = [trained - start, time.perf_counter() - trained]
    alpha = update["proposed_alpha"]
    test = data_file(f"{options.data}/test")
    points = server.json("sweep", model, "--data", test, "--alphas", f"0,{alpha}")["points"]
    new, blend = (
        [100 * p["accuracy"], 100 * p["negative_flip_rate"]] for p in (points[0], points[-1])
    )
    return [100 * points[0]["old_accuracy"], *new, alpha, *blend, *seconds]


def show(name: str, cells: list[float]) -> None:
    print(f"| {name} | " + " | ".join(f"{cell:.2f}" for cell in cells) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", default=MINILM)
    parser.add_argument("--data", default="massive", choices=["massive", "banking77", "ag_news"])
    parser.add_argument("--scenario", default="add-data", choices=SCENARIOS)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    options = parser.parse_args()
    print("| seed | " + " | ".join(COLUMNS) + " |\n" + "|---" * (len(COLUMNS) + 1) + "|")
    rows = []
    with tempfile.TemporaryDirectory() as scratch, Server(Path(scratch) / "data") as server:
        for seed in options.seeds:
            rows.append(measure(server, options, seed))
            show(str(seed), rows[-1])
    means = [statistics.mean(column) for column in zip(*rows, strict=True)]
    show("mean", means)
    old, new, new_nfr, _, blend, blend_nfr, *_ = means
    print(f"\nThe blend keeps {(blend - old) / (new - old):.0%} of new's gain,", end=" ")
    print(f"with {blend_nfr / new_nfr:.0%} of its negative flips.")


if __name__ == "__main__":
    main()
