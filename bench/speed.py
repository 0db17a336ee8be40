"""noflip's speed as a ratio to transformers', on the same weights, texts and threads."""

import argparse
import os
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import grpc
import torch
import transformers
from inputs import MINILM, read_rows, rows_flags
from programs import Server, api

TRAIN = "massive/updated"
BATCH_SIZE = 16
Timing = Callable[[int], float]


def compare(title: str, unit: str, rounds: int, ours: Timing, peer: Timing) -> None:
    """Alternates the two, after a round to warm up."""
    times = []
    for number in range(rounds + 1):
        pair = []
        for side in (ours, peer):
            time.sleep(0.5)  # The other side's threads may still be spinning.
            pair.append(side(number))
        times.append(pair)
    mine, theirs = (statistics.median(side) for side in zip(*times[1:], strict=True))
    ratios = [peer_time / our_time for our_time, peer_time in times[1:]]
    print(
        f"{title}: noflip {mine:.2f} {unit}, transformers {theirs:.2f} {unit}; ratio "
        f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f}, {rounds} rounds)"
    )


def single_requests(server: Server, folder: Path, rounds: int) -> None:
    texts = [row["text"] for row in read_rows("massive/traffic")]
    stub = api().InferenceServiceStub(grpc.insecure_channel(server.address))
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder).eval()

    def ours(text: str) -> str:
        return str(stub.Predict(api().PredictRequest(model="m", texts=[text])).predictions[0].label)

    def peer(text: str) -> str:
        with torch.inference_mode():
            scores = model(**tokenizer(text, return_tensors="pt")).logits.softmax(-1)
        return str(model.config.id2label[int(scores.argmax())])

    def timing(answer: Callable[[str], str]) -> Timing:
        def milliseconds(number: int) -> float:
            start = time.perf_counter()
            for text in texts[200 * number : 200 * (number + 1)]:
                answer(text)
            return (time.perf_counter() - start) * 1000 / 200

        return milliseconds

    if any(ours(text) != peer(text) for text in texts[-100:]):
        raise RuntimeError("the two sides answer differently")
    compare("one text at a time", "ms", rounds, timing(ours), timing(peer))


def training_epoch(server: Server, folder: Path, rounds: int) -> None:
    jobs = api().JobServiceStub(grpc.insecure_channel(server.address))
    rows = list({row["text"]: row for row in read_rows(f"{TRAIN}/train")}.values())
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)

    def ours(seed: int) -> float:
        """The job's training stage, which includes tokenising and setting up the optimiser."""
        flags = [*rows_flags(TRAIN), "--epochs", 1, "--seed", seed, "--detach"]
        job = server.json("train", "m", "--base", folder, *flags)
        began: dict[str, float] = {}
        for now in jobs.WatchJob(api().WatchJobRequest(id=job["id"])):
            began.setdefault(now.progress.stage, time.perf_counter())
        start = began["training"]
        return min(moment for moment in began.values() if moment > start) - start

    def peer(seed: int) -> float:
        """A bare loop with fused AdamW, each batch padded to its longest text."""
        model = transformers.AutoModelForSequenceClassification.from_pretrained(folder).train()
        optimizer = torch.optim.AdamW(model.parameters(), lr=5e-5, fused=True)
        random.Random(seed).shuffle(rows)
        start = time.perf_counter()
        for first in range(0, len(rows), BATCH_SIZE):
            batch = rows[first : first + BATCH_SIZE]
            inputs = tokenizer([row["text"] for row in batch], padding=True, return_tensors="pt")
            labels = torch.tensor([model.config.label2id[row["label"]] for row in batch])
            model(**inputs, labels=labels).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 5)
            optimizer.step()
            optimizer.zero_grad()
        return time.perf_counter() - start

    compare(f"an epoch of {len(rows)} rows", "s", rounds, ours, peer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", default=MINILM)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    transformers.logging.disable_progress_bar()
    print(f"{options.base}, {options.threads} threads, transformers {transformers.__version__}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "exported"
        with Server(
            Path(scratch) / "data", "--device", "cpu", "--threads", options.threads
        ) as server:
            server.json("train", "m", "--base", options.base, *rows_flags(TRAIN), "--epochs", 1)
            server.json("export", "m", folder)
            single_requests(server, folder, rounds=9)
            training_epoch(server, folder, rounds=3)


if __name__ == "__main__":
    main()
