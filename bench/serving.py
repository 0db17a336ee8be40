"""The server under load, at new alphas and while it trains, each beside its own idle figure."""

import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from inputs import DataFolder
from pages import table, write_tables
from programs import Server
from speed_lab import (
    MODELS,
    in_requests,
    parse_arguments,
    ratio,
    scratch_folder,
    send,
    serve,
    trained,
)

CLIENTS = 64
ROUNDS = 5
TEXTS = {"MiniLM": 3072, "roberta-base": 512}
LIGHT_LOAD = {"MiniLM": (1000, 0.01), "roberta-base": (300, 0.04)}  # Requests, and their pause.


def percentile(seconds: list[float], which: int) -> float:
    return 1000 * float(np.percentile(seconds, which))


def middle_and_tail(seconds: list[float]) -> str:
    return f"{percentile(seconds, 50):.1f} and {percentile(seconds, 99):.1f}"


def many_clients(server: Server, texts: list[str]) -> dict[str, str]:
    batched, single, calls = [], [], []
    for _ in range(ROUNDS):
        batched.append(send(server, in_requests(texts, 1024))["seconds"])
        done = send(server, in_requests(texts), CLIENTS)
        single.append(done["seconds"])
        calls += done["calls"]
    return {
        f"{CLIENTS} clients: texts a second": f"{len(texts) / statistics.median(single):.0f}",
        "as a share of the figure in batches": ratio(batched, single),
        "p50 and p99, ms": middle_and_tail(calls),
    }


def new_alphas(server: Server, texts: list[str], weight_bytes: int) -> dict[str, str]:
    def at(alphas: list[float]) -> list[float]:
        pairs = zip(texts, alphas, strict=False)
        return list(send(server, [{"texts": [t], "alpha": a} for t, a in pairs])["calls"])

    def unseen(count: int) -> list[float]:
        return [random.random() for _ in range(count)]

    source, target = np.ones(weight_bytes, np.uint8), np.ones(weight_bytes, np.uint8)
    at(unseen(60))  # Fills the cache, so that new blends take the memory of old ones.
    live, cached, added, copying = [], [], [], []
    for _ in range(ROUNDS):
        live.append(statistics.median(send(server, in_requests(texts[:40]))["calls"]))
        cached.append(statistics.median(at(unseen(1) * 40)))
        added.append(statistics.median(at(unseen(10))) - live[-1])
        start = time.perf_counter()
        np.copyto(target, source)
        copying.append(time.perf_counter() - start)
    with ThreadPoolExecutor() as pool:
        misses, others = pool.submit(at, unseen(100)), []
        while not misses.done():
            others += send(server, in_requests(texts[:20]), pause=0.005)["calls"]
    return {
        "a cached alpha, as a ratio to the live one": ratio(cached, live),
        "a new alpha adds, ms": f"{1000 * statistics.median(added):.1f}",
        "as a ratio to copying the weights": ratio(added, copying),
        "p50 and p99 of other requests meanwhile, ms": middle_and_tail(others),
    }


def while_training(
    server: Server, data: DataFolder, model: str, texts: list[str]
) -> dict[str, str]:
    count, pause = LIGHT_LOAD[model]
    idle = send(server, in_requests(texts[:count]), pause=pause)["calls"]
    flags = ["--base", MODELS[model][0], *data.train_flags("massive/updated"), "--epochs", 50]
    job = server.json("train", "other", *flags, "--detach")["id"]
    while server.json("jobs", "show", job).get("progress", {}).get("stage") != "training":
        time.sleep(0.2)
    busy = send(server, in_requests(texts[:count]), pause=pause)["calls"]
    server.json("jobs", "cancel", job)
    return {
        f"light load, {name}: p50 and p99, ms": middle_and_tail(calls)
        for name, calls in (("idle", idle), ("while a job trains", busy))
    } | {"ratio of the two p99": f"{percentile(busy, 99) / percentile(idle, 99):.1f}"}


def measure(data: DataFolder, model: str) -> dict[str, str]:
    texts = data.texts("massive/traffic")[: TEXTS[model]]
    folder = trained(data, model)
    with (
        scratch_folder() as scratch,
        serve(folder, Path(scratch) / "store") as server,
    ):
        server.json("release", "m", "--alpha", 0.5, "--allow", "barrier")
        figures = many_clients(server, texts)
        figures |= new_alphas(server, texts, dense_bytes(folder))
        return figures | while_training(server, data, model, texts)


def dense_bytes(folder: Path) -> int:
    """Of the weights but for the embeddings."""
    from safetensors.numpy import load_file

    tensors = load_file(folder / "v1" / "model.safetensors")
    return sum(t.nbytes for name, t in tensors.items() if "_embeddings" not in name)


def main() -> None:
    data, models = parse_arguments(__doc__)
    data.check("massive/updated/train", "massive/updated/dev")
    columns = {model: measure(data, model) for model in models}
    lines = [[name, *(c[name] for c in columns.values())] for name in next(iter(columns.values()))]
    print(table(["", *columns], *lines))
    write_tables({"serving": lambda: table(["", *columns], *lines)})


if __name__ == "__main__":
    main()
