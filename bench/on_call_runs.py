"""The runs behind the tables on fixes, reviews, scope and busy jobs."""

import random
import threading
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import mean, median

import grpc
import review_simulation
from inputs import MINILM, DataFolder, Rows
from method_lab import Record, write_rows
from programs import Server, api

COMPLAINTS = 50
REWORDINGS = ("please {}", "{} thanks", "hey, {}", "{}?")
# The constants of a fix were chosen on the traffic rows before this one.
FIRST_UNUSED_ROW = 2500


@dataclass
class Bench:
    server: Server
    data: DataFolder
    folder: Path

    def file(self, rows: Rows, name: str = "rows") -> Path:
        return write_rows(self.folder / f"{name}.jsonl", rows)

    def predict(self, model: str, rows: Rows, *which: object) -> list[Record]:
        reply = self.server.json("predict", model, "--file", self.file(rows), *which)
        return list(reply["predictions"])

    def right(self, model: str, rows: Rows, *which: object) -> list[bool]:
        answers = zip(self.predict(model, rows, *which), rows, strict=True)
        return [answer["label"] == row["label"] for answer, row in answers]

    def seconds(self, *command: object) -> float:
        start = time.monotonic()
        self.server.json(*command)
        return time.monotonic() - start

    @cached_property
    def massive(self) -> str:
        """A model that has kept MASSIVE's traffic, and whose update with added rows waits."""
        first = self.data.train_flags("massive/old_less_data")
        self.server.json("train", "massive", "--base", MINILM, *first)
        self.server.json("update", "massive", *self.data.train_flags("massive/updated"))
        self.server.json("models", "set", "massive", "--keep-texts", 5000)
        _ = self.traffic_before
        return "massive"

    @cached_property
    def traffic_before(self) -> list[Record]:
        return self.predict("massive", self.data.rows("massive/traffic"))


def broken(before: list[bool], after: list[bool]) -> int:
    return sum(was and not now for was, now in zip(before, after, strict=True))


def review(bench: Bench) -> Record:
    """At the proposed alpha and at 0, a real sheet beside a simulation of many."""
    model, rows = bench.massive, bench.data.rows("massive/traffic")
    truths = {row["text"]: row["label"] for row in rows}
    results = {}
    for alpha in (bench.server.json("updates", "show", model, "u1")["proposed_alpha"], 0):
        which = ["--update", "u1", "--alpha", alpha]
        sheet = bench.server.json("review", model, "--out", bench.folder / f"{alpha}.csv", *which)
        filled = [
            {"id": i["id"], "text": i["text"], "label": truths[i["text"]]} for i in sheet["items"]
        ]
        real = bench.server.json("evaluate", model, "--data", bench.file(filled), *which)[
            "estimate"
        ]
        review_simulation.check_agrees(real)
        answers = zip(rows, bench.traffic_before, bench.predict(model, rows, *which), strict=True)
        changed = [
            (new["label"] == truths[row["text"]]) - (old["label"] == truths[row["text"]])
            for row, old, new in answers
            if old["label"] != new["label"]
        ]
        results[f"{alpha:g}"] = review_simulation.simulate(changed, len(rows)) | {"real": real}
    return results


def fix(bench: Bench) -> Record:
    """Complaints are the update's flips on traffic, and then its other errors."""
    server, model, test = bench.server, bench.massive, bench.data.rows("massive/test")
    live = server.json("release", model)["alpha"]
    labels = server.json("models", "show", model)["labels"]
    rows = bench.data.rows("massive/traffic")[FIRST_UNUSED_ROW:]
    answers = zip(
        rows, bench.traffic_before[FIRST_UNUSED_ROW:], bench.right(model, rows), strict=True
    )
    wrong = [
        (old["label"] != row["label"], row)
        for row, old, now in answers
        if not now and row["label"] in labels
    ]
    wrong.sort(key=lambda pair: pair[0])
    complaints = [row for _, row in wrong[:COMPLAINTS]]
    before = bench.right(model, test)

    grid = sorted(
        (step / 20 for step in range(21)), key=lambda alpha: (round(abs(alpha - live), 9), -alpha)
    )
    along = {alpha: bench.right(model, complaints, "--alpha", alpha) for alpha in grid}
    nearest = [next((a for a in grid if along[a][i]), None) for i in range(COMPLAINTS)]
    costs = {
        a: broken(before, bench.right(model, test, "--alpha", a)) for a in set(nearest) - {None}
    }

    reworded = [
        [row | {"text": form.format(row["text"].capitalize())} for form in REWORDINGS]
        for row in complaints
    ]
    rewordings_before = mean(bench.right(model, [row for group in reworded for row in group]))
    rewordings: list[bool] = []
    for row, group in zip(complaints, reworded, strict=True):
        server.json("fix", model, "--label", row["label"], "--", row["text"])
        rewordings += bench.right(model, group)
    after = bench.right(model, test)
    fixed = sum(bench.right(model, complaints))

    batches = [
        [row for _, row in wrong[first : first + 10]]
        for first in range(COMPLAINTS, COMPLAINTS + 50, 10)
    ]
    times = []
    for batch in batches:
        server.json("rollback", model, "--to", "r2")
        server.stop()  # So that nothing is cached.
        server.start()
        times.append(bench.seconds("fix", model, "--file", bench.file(batch)))
    return {
        "flips_among_them": sum(not never for never, _ in wrong[:COMPLAINTS]),
        "fixed": fixed,
        "rewordings_before": rewordings_before,
        "rewordings": mean(rewordings),
        "broken": broken(before, after) / COMPLAINTS,
        "also_fixed": broken(after, before) / COMPLAINTS,
        "retunable": sum(alpha is not None for alpha in nearest),
        "retune_broken": mean(costs[alpha] for alpha in nearest if alpha is not None),
        "seconds_for_ten": [round(median(times), 2), round(max(times), 2)],
    }


def banking_model(bench: Bench, seed: int) -> tuple[str, list[str], Rows]:
    """A model of 20 intents with 10 rows each, its labels, and its dev rows."""
    rows = bench.data.rows("banking77/updated/train")
    by_label = {
        label: [r for r in rows if r["label"] == label]
        for label in sorted({r["label"] for r in rows})
    }
    labels = random.Random(seed).sample(
        [label for label, own in by_label.items() if len(own) >= 10], 20
    )
    dev = [row for row in bench.data.rows("banking77/updated/dev") if row["label"] in labels]
    dev += [row for label in labels for row in by_label[label][10:]]
    train = bench.file([row for label in labels for row in by_label[label][:10]], "train")
    model = f"banking-{seed}"
    bench.server.json("train", model, "--base", MINILM, "--train", train, "--dev", bench.file(dev))
    return model, labels, dev


def scope(bench: Bench) -> Record:
    """The shares of three sets of test texts that are rejected, by the score alone and by scope."""
    results: Record = {"score": [], "scope": []}
    test = bench.data.rows("banking77/test")
    for seed in (1, 2, 3):
        model, labels, dev = banking_model(bench, seed)
        sets = [
            [row for row in test if (row["label"] in labels) == own][:1000] for own in (True, False)
        ]
        sets.append(bench.data.rows("massive/test")[:1000])
        least = sorted(answer["score"] for answer in bench.predict(model, dev))[
            (len(dev) + 1) // 10 - 1
        ]
        bench.server.json(
            "models", "set", model, "--fallback-label", "other", "--keep-in-scope", 0.9
        )
        answers = [bench.predict(model, rows) for rows in sets]
        results["score"].append([mean(a["score"] < least for a in each) for each in answers])
        results["scope"].append([mean(a["abstained"] for a in each) for each in answers])
    return results


def busy(bench: Bench) -> Record:
    """The seconds that a small update takes alone, and beside two callers that never pause."""
    model, _, dev = banking_model(bench, 4)
    command = ["update", model, "--train", bench.file(dev[:20]), "--epochs", 1]
    idle, stop = bench.seconds(*command), threading.Event()

    def call() -> None:
        with grpc.insecure_channel(
            bench.server.address, [("grpc.enable_http_proxy", 0)]
        ) as channel:
            stub = api().InferenceServiceStub(channel)
            while not stop.is_set():
                stub.Predict(
                    api().PredictRequest(model=model, texts=[row["text"] for row in dev[:8]])
                )

    api()
    callers = [threading.Thread(target=call) for _ in range(2)]
    for caller in callers:
        caller.start()
    try:
        return {"idle": round(idle, 1), "busy": round(bench.seconds(*command), 1)}
    finally:
        stop.set()
        for caller in callers:
            caller.join()
