"""How long retune and rollback take at roberta-base's size, idle and under load."""

import argparse
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import grpc
from inputs import add_data_flag
from pages import table, write_tables
from programs import BIN, Server, api
from speed_lab import in_requests, scratch_folder, send, serve, trained

CLIENTS = 8


def time_commands(server: Server, follower: Server | None) -> list[str]:
    """From the start of the CLI to its exit, or on until the follower answers with the release."""
    on_grid: list[list[object]] = [["retune", "m", "--alpha", i / 10] for i in range(1, 9)]
    off_grid: list[list[object]] = [["retune", "m", "--alpha", 0.11 + i / 10] for i in range(8)]
    rollbacks: list[list[object]] = [["rollback", "m"]] * 8
    release_of_follower = watcher(follower or server)
    figures = []
    for commands in (on_grid, rollbacks, off_grid):
        seconds = []
        for words in commands:
            start = time.perf_counter()
            release = server.json(*words)["id"]
            while follower and release_of_follower() != release:
                time.sleep(0.01)
            seconds.append(time.perf_counter() - start)
        figures.append(f"{statistics.median(seconds):.2f} s, {max(seconds):.2f} s")
    return figures


def watcher(server: Server) -> Callable[[], str]:
    channel = grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)])
    stub = api().InferenceServiceStub(channel)
    return lambda: str(stub.Predict(api().PredictRequest(model="m")).release)


@contextmanager
def load_on(server: Server, texts: list[str]) -> Iterator[None]:
    """A request that fails is an error."""
    stop, requests = threading.Event(), in_requests(texts)

    def call() -> None:
        while not stop.is_set():
            send(server, requests, CLIENTS)

    with ThreadPoolExecutor() as pool:
        calls = pool.submit(call)
        try:
            yield
        finally:
            stop.set()
        calls.result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_flag(parser)
    parser.add_argument("--database", help="with --blobs, an unused store for two replicas")
    parser.add_argument("--blobs")
    options = parser.parse_args()
    texts = options.data.texts("massive/traffic")[:100]
    with scratch_folder() as name, ExitStack() as stack:
        scratch, follower = Path(name), None
        with serve(trained(options.data, "roberta-base"), scratch / "store") as server:
            server.json("release", "m", "--alpha", 0.5, "--allow", "barrier")
        flags = ["--max-wait", "60"]
        if options.database:
            flags += ["--database", options.database, "--blobs", options.blobs]
            move = [str(BIN / "noflip-server"), "move", "--data", str(scratch / "store")]
            subprocess.run([*move, *flags], check=True)
            follower = stack.enter_context(Server(scratch / "follower", *flags))
        server = stack.enter_context(Server(scratch / ("first" if follower else "store"), *flags))
        lines = [["idle", *time_commands(server, follower)]]
        with load_on(follower or server, texts):
            lines.append([f"{CLIENTS} clients without pause", *time_commands(server, follower)])
    text = table(["median, and longest", "`retune`", "`rollback`", "`retune` off the grid"], *lines)
    print(text)
    write_tables({"replicas" if follower else "retune": lambda: text})


if __name__ == "__main__":
    main()
