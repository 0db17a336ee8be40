"""How time and memory grow with the rows, and with requests at random alphas, on a tiny model."""

import random
import re
import tempfile
import time
from pathlib import Path

from made_up import made_up_rows, random_encoder, write_rows
from pages import table, write_tables
from programs import Server
from speed_lab import send

ROWS = (10_000, 100_000)
REQUESTS = 20_000
TURNS = 5


def mebibytes(server: Server, field: str) -> str:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return f"{int(re.findall(rf'{field}:[^0-9]*([0-9]+)', status)[0]) / 1024:.0f}"


def jobs(server: Server, scratch: Path, encoder: Path, count: int) -> list[str]:
    old, new = (write_rows(scratch / f"{i}.jsonl", made_up_rows(count, i)) for i in (1, 2))
    commands: list[list[object]] = [
        ["train", "m", "--base", encoder, "--train", old, "--epochs", 1],
        ["update", "m", "--train", new, "--epochs", 1],
        ["evaluate", "m", "--data", new],
    ]
    figures = []
    for words in commands:
        start = time.perf_counter()
        server.json(*words)
        figures.append(f"{time.perf_counter() - start:.1f} s")
    return [f"{count:,} rows", *figures, mebibytes(server, "VmHWM") + " MiB"]


def random_alphas(server: Server) -> list[str]:
    server.stop()
    server.start()
    server.json("release", "m", "--alpha", 0.5, "--allow", "barrier")
    texts, sizes = [row["text"] for row in made_up_rows(REQUESTS, 3)], []
    for _ in range(TURNS):
        send(server, [{"texts": [text], "alpha": random.random()} for text in texts], clients=8)
        sizes.append(mebibytes(server, "VmRSS"))
    return ["resident memory, MiB", *sizes]


def main() -> None:
    lines = []
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        encoder = random_encoder(scratch / "encoder", layers=2, width=32)
        for count in ROWS:
            with Server(scratch / f"data{count}") as server:
                lines.append(jobs(server, scratch, encoder, count))
                if count == ROWS[0]:
                    memory = random_alphas(server)
    counts = [f"{REQUESTS * turn:,}" for turn in range(1, TURNS + 1)]
    write_tables(
        {
            "rows": lambda: table(["", "`train`", "`update`", "`evaluate`", "peak memory"], *lines),
            "alphas": lambda: table(["requests, each at a new alpha", *counts], memory),
        },
    )


if __name__ == "__main__":
    main()
