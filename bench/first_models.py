"""A first model from few rows, beside logistic regression on the frozen encoder's embeddings."""

import random
import threading
from collections import Counter
from functools import cache

import torch
from inputs import MINILM, Rows
from method_lab import STORES, Lab, Record, write_rows

SIZES = {"3 rows a label": 3, "5 rows a label": 5, "10 rows a label": 10, "all rows": 0}
# The baseline takes the inverse strength of its L2 penalty that is best on the dev rows.
INVERSE_PENALTIES = (1, 10, 100, 1000)

_embeddings: dict[str, torch.Tensor] = {}
_one_encoder = threading.Lock()


@cache
def _encoder() -> tuple[torch.nn.Module, object]:
    from transformers import AutoModel, AutoTokenizer

    torch.set_num_threads(1)
    return AutoModel.from_pretrained(MINILM).eval(), AutoTokenizer.from_pretrained(MINILM)


def embed(rows: Rows) -> torch.Tensor:
    """The mean of each text's tokens at a length of 1, as sentence-transformers gives it."""
    with _one_encoder, torch.no_grad():
        model, tokenizer = _encoder()
        assert callable(tokenizer)
        missing = sorted({row["text"] for row in rows} - _embeddings.keys(), key=len)
        for first in range(0, len(missing), 64):
            texts = missing[first : first + 64]
            inputs = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
            sums = (model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(1)
            _embeddings.update(zip(texts, torch.nn.functional.normalize(sums), strict=True))
    return torch.stack([_embeddings[row["text"]] for row in rows])


def logistic_regression(train: Rows, inverse_penalty: float, *tests: Rows) -> list[int]:
    """How many rows of each test set it gets right. The objective is scikit-learn's."""
    labels = sorted({row["label"] for row in train})
    states, truths = embed(train), torch.tensor([labels.index(row["label"]) for row in train])
    weights = torch.zeros(states.shape[1], len(labels), requires_grad=True)
    biases = torch.zeros(len(labels), requires_grad=True)
    optimizer = torch.optim.LBFGS([weights, biases], max_iter=100, line_search_fn="strong_wolfe")

    def objective() -> torch.Tensor:
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(states @ weights + biases, truths, reduction="sum")
        loss = loss + weights.square().sum() / (2 * inverse_penalty)
        torch.autograd.backward(loss)
        return loss

    optimizer.step(objective)
    counts = []
    for rows in tests:
        answers = (embed(rows) @ weights + biases).argmax(1).tolist()
        counts.append(sum(labels[a] == row["label"] for a, row in zip(answers, rows, strict=True)))
    return counts


def draw(lab: Lab, per_label: int) -> tuple[Rows, Rows]:
    """Up to that many train rows of each label, or all for 0, and a third as many dev rows."""
    rows = {side: lab.inputs.rows(f"{lab.data}/updated/{side}") for side in ("train", "dev")}
    for side in rows.values():
        random.Random(lab.seed).shuffle(side)
    seen: Counter[str] = Counter()
    train = []
    for row in rows["train"]:
        seen[row["label"]] += 1
        if not per_label or seen[row["label"]] <= per_label:
            train.append(row)
    return train, rows["dev"][: len(train) // 3]


def measure(lab: Lab, per_label: int) -> Record:
    key = f"first/{per_label}"
    if key not in lab.results:
        train, dev = draw(lab, per_label)
        model, folder = f"first-{per_label}", STORES / lab.name
        lab.server.run("models", "delete", model, "--purge")
        rows = ["--train", write_rows(folder / "train.jsonl", train)]
        rows += ["--dev", write_rows(folder / "dev.jsonl", dev)]
        made = lab.server.json("train", model, "--base", MINILM, *rows, "--seed", lab.seed)
        answers = zip(lab.predict(model), lab.test_rows, strict=True)
        fits = [logistic_regression(train, c, dev, lab.test_rows) for c in INVERSE_PENALTIES]
        lab.results[key] = {
            "rows": len(lab.test_rows),
            "correct": sum(answer["label"] == row["label"] for answer, row in answers),
            "head_only": made["head_only"],
            "baseline_correct": max(fits, key=lambda fit: fit[0])[1],
        }
        lab.save()
    return dict(lab.results[key])
