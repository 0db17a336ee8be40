"""Serving on the CPU beside four peers, on the same weights, texts and threads, in turns."""

import json
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from engines import ENGINES
from inputs import DataFolder
from pages import table, write_tables
from peers import Peer, tokens_of
from programs import Server
from speed_lab import (
    THREADS,
    in_requests,
    limits,
    parse_arguments,
    ratio,
    scratch_folder,
    send,
    serve,
    trained,
)

ROUNDS = 5
FP32_PEERS = [name for name in ENGINES if "bf16" not in name]
Answer = Callable[[list[str]], tuple[float, list[str]]]


@dataclass(frozen=True)
class Cell:
    name: str
    split: str
    texts: dict[str, int]  # In a round, by model.
    batches: tuple[int, ...]  # The sizes that a peer tries.


CELLS = [
    Cell(
        "one MASSIVE text at a time", "massive/traffic", {"MiniLM": 300, "roberta-base": 50}, (1,)
    ),
    Cell(
        "MASSIVE in batches", "massive/traffic", {"MiniLM": 1024, "roberta-base": 192}, (32, 16, 64)
    ),
    Cell(
        "AG News in batches",
        "ag_news/updated/train",
        {"MiniLM": 256, "roberta-base": 48},
        (4, 2, 16),
    ),
]


def ours(server: Server, size: int, texts: list[str]) -> tuple[float, list[str]]:
    done = send(server, in_requests(texts, size))
    return done["seconds"], [label for labels in done["labels"] for label in labels]


def least_seconds(folder: Path, texts: list[str], one_at_a_time: bool) -> float:
    """By the products that a classifier needs, or by reading the weights once for each request."""
    config = json.loads((folder / "config.json").read_text())
    layers, width = config["num_hidden_layers"], config["hidden_size"]
    square, layer = width * width, 4 * width * width + 2 * width * config["intermediate_size"]
    weight_bytes = 4 * (layers * layer + square)
    flops, speed = limits(weight_bytes)
    seconds = 0.0
    for tokens in map(len, tokens_of(folder, texts)):
        # Of the last layer, only the keys and values are needed for every token.
        products = (layers - 1) * tokens * (layer + 2 * tokens * width)
        products += 2 * tokens * (square + width) + layer - square
        seconds += max(2 * products / flops, one_at_a_time * weight_bytes / speed)
    print(f"peak: {flops / 1e9:.0f} GFLOP/s, {speed / 1e9:.0f} GB/s", flush=True)
    return seconds


def measure(
    data: DataFolder, cell: Cell, model: str, servers: dict[str, Server], peers: list[Peer]
) -> dict[str, list[float]]:
    """For each side and for the machine's limit, the milliseconds a text in each round."""
    texts = data.texts(cell.split)[: cell.texts[model]]
    alone = cell.batches == (1,)
    sides: dict[str, Answer] = {
        name: partial(ours, server, 1 if alone else len(texts)) for name, server in servers.items()
    }
    for peer in peers:
        settings = peer.tune(texts, THREADS, cell.batches)
        print(f"{model}, {cell.name}: {peer.name} takes {settings}", flush=True)
        sides[peer.name] = partial(peer.answer, settings=settings)
    _, expected = sides["noflip"](texts)
    times = defaultdict(list)
    for _ in range(ROUNDS):
        for name, answer in sides.items():
            time.sleep(0.25)  # The last side's threads may still be spinning.
            seconds, labels = answer(texts)
            times[name].append(1000 * seconds / len(texts))
            if "bf16" not in name and labels != expected:
                raise RuntimeError(f"{name} answers otherwise than noflip")
        times["limit"].append(
            1000 * least_seconds(trained(data, model) / "v1", texts, alone) / len(texts)
        )
    return times


def changed_answers(data: DataFolder, servers: dict[str, Server]) -> str:
    rows = data.rows("massive/traffic")
    full, half = (ours(s, 1000, [row["text"] for row in rows])[1] for s in servers.values())
    changed = [(a, row["label"]) for a, b, row in zip(full, half, rows, strict=True) if a != b]
    broken = sum(a == label for a, label in changed)
    return f"{len(changed)} of {len(rows):,}, {broken} of them right before"


def main() -> None:
    data, models = parse_arguments(__doc__)
    data.check(*(cell.split for cell in CELLS))
    fp32, bf16, changes = [], [], []
    for model in models:
        folder = trained(data, model)
        with scratch_folder() as scratch, ExitStack() as stack:
            servers = {
                "noflip": stack.enter_context(
                    serve(folder, Path(scratch) / "full", "--device", "cpu")
                )
            }
            try:
                half = serve(
                    folder, Path(scratch) / "half", "--device", "cpu", "--precision", "bf16"
                )
                servers["noflip bf16"] = stack.enter_context(half)
            except RuntimeError as error:
                print(f"bf16 is skipped: {error}")
            names = ENGINES if len(servers) > 1 else FP32_PEERS
            peers = [Peer(name, folder / "v1") for name in names]
            for cell in CELLS:
                times = measure(data, cell, model, servers, peers)
                median = {name: statistics.median(rounds) for name, rounds in times.items()}
                best = min(FP32_PEERS, key=median.__getitem__)
                limit = min(times["limit"])  # A neighbour can only make the peak look lower.
                figures = [f"{median[name]:.2f}" for name in ("noflip", *FP32_PEERS)]
                title = f"{model}, {cell.name}"
                fp32.append(
                    [
                        title,
                        *figures,
                        ratio(times[best], times["noflip"]),
                        f"{median[best] / limit:.2f}",
                        f"{limit / median['noflip']:.0%}",
                    ]
                )
                print(fp32[-1], flush=True)
                if len(servers) > 1:
                    against = [
                        ratio(times[name], times["noflip bf16"])
                        for name in ("noflip", "OpenVINO bf16")
                    ]
                    bf16.append([title, f"{median['noflip bf16']:.2f}", *against])
                    print(bf16[-1], flush=True)
            if len(servers) > 1:
                changes.append([model, changed_answers(data, servers)])
            for peer in peers:
                peer.process.shutdown()
    head = [
        "ms a text",
        "noflip",
        *FP32_PEERS,
        "ratio to the fastest",
        "at the limit",
        "share of the limit",
    ]
    tables = {"fp32": table(head, *fp32)}
    if bf16:
        tables["bf16"] = table(["", "ms a text", "ratio to our fp32", "to OpenVINO's bf16"], *bf16)
        tables["bf16 answers"] = table(["", "answers that bf16 changes"], *changes)
    write_tables({name: partial(str, text) for name, text in tables.items()})


if __name__ == "__main__":
    main()
