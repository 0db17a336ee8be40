"""How long retune and rollback take at roberta-base's size, idle and under load."""

import argparse
import json
import statistics
import tempfile
import threading
import time
from pathlib import Path

import grpc
from inputs import ROBERTA, read_rows
from programs import Server, api

CLIENTS = 8


def time_commands(server: Server, title: str) -> None:
    """Each is timed from the start of the CLI to its exit, by when the change is live."""
    retunes: list[list[object]] = [["retune", "m", "--alpha", 0.11 + i / 10] for i in range(8)]
    rollbacks: list[list[object]] = [["rollback", "m"]] * 8
    for commands in (retunes, rollbacks):
        seconds = []
        for words in commands:
            start = time.perf_counter()
            server.json(*words)
            seconds.append(time.perf_counter() - start)
        median = statistics.median(seconds)
        print(f"{commands[0][0]}, {title}: median {median:.2f} s, longest {max(seconds):.2f} s")


def under_load(server: Server, texts: list[str]) -> None:
    stub = api().InferenceServiceStub(grpc.insecure_channel(server.address))
    stop = threading.Event()
    failures: list[bool] = []

    def client() -> None:
        while not stop.is_set():
            request = api().PredictRequest(model="m", texts=[texts[len(failures) % len(texts)]])
            failures.append(stub.Predict.future(request).exception() is not None)

    clients = [threading.Thread(target=client, daemon=True) for _ in range(CLIENTS)]
    for thread in clients:
        thread.start()
    time_commands(server, f"{CLIENTS} clients calling without pause")
    stop.set()
    for thread in clients:
        thread.join()
    print(f"{sum(failures)} of {len(failures)} requests failed meanwhile")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", default=ROBERTA)
    base = parser.parse_args().base
    rows = read_rows("massive/traffic")
    with tempfile.TemporaryDirectory() as scratch, Server(Path(scratch) / "data") as server:
        # Only the size of the weights matters here, so they are hardly trained.
        few = Path(scratch) / "few.jsonl"
        few.write_text("".join(json.dumps(row) + "\n" for row in rows[:60]))
        server.json("train", "m", "--base", base, "--train", few, "--epochs", 1)
        server.json("update", "m", "--train", few, "--epochs", 1)
        server.json("release", "m", "--alpha", 0.5)
        server.stop()
        server.start()  # So that no memory is warm from the sweep.
        time_commands(server, "idle")
        under_load(server, [row["text"] for row in rows])


if __name__ == "__main__":
    main()
