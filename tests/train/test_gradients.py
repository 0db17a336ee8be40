"""Compares gradients, and whole runs of the optimiser, with those of transformers and PyTorch."""

import random
import subprocess

import pytest
import torch
from safetensors.torch import load_file
from support.needs import BUILD
from support.tiny_models import FAMILIES, MAX_TOKENS, WORDS, tiny_classifier
from transformers import AutoModelForSequenceClassification, AutoTokenizer

LABELS = ["a", "b", "c"]
FORMS = ["tuned", "aten"]


class Problem:
    """A classifier without dropout, and one batch of weighted rows."""

    def __init__(self, folder, family, count):
        names = ["hidden_dropout_prob", "attention_probs_dropout_prob"]
        if family == "distilbert":
            names = ["dropout", "attention_dropout", "seq_classif_dropout"]
        self.folder = tiny_classifier(folder, LABELS, family, **dict.fromkeys(names, 0.0))
        self.model = AutoModelForSequenceClassification.from_pretrained(folder)
        rng = random.Random(1)
        self.texts = [" ".join(rng.choices(WORDS[:40], k=rng.randint(0, 70))) for _ in range(count)]
        self.targets = [rng.randrange(len(LABELS)) for _ in range(count)]
        self.weights = [rng.choice([0, 1, 2, 6]) for _ in range(count)]

    def backward(self):
        inputs = AutoTokenizer.from_pretrained(self.folder)(
            self.texts, padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt"
        )
        logits = self.model(**inputs).logits
        losses = torch.nn.CrossEntropyLoss(reduction="none")(logits, torch.tensor(self.targets))
        self.model.zero_grad()
        (losses * torch.tensor(self.weights)).mean().backward()

    def probe(self, form, *arguments):
        rows = zip(self.targets, self.weights, self.texts, strict=True)
        lines = "".join(f"{LABELS[target]}\t{weight}\t{text}\n" for target, weight, text in rows)
        out = self.folder / form
        command = [BUILD / "tests/train_probe", self.folder, out, form, *map(str, arguments)]
        subprocess.run(command, input=lines, text=True, check=True)
        return load_file(out / "model.safetensors")


@pytest.mark.parametrize("family", FAMILIES)
def test_gradients(tmp_path, family):
    problem = Problem(tmp_path, family, count=48)  # Too many tokens for one pass.
    problem.backward()
    expected = {name: weight.grad for name, weight in problem.model.named_parameters()}
    for form in FORMS:
        torch.testing.assert_close(problem.probe(form, "gradients"), expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("method", "rates", "kept_steps"),
    [
        ("finetune", [0.5, 1] + [left / 10 for left in range(10, 0, -1)], [11]),
        ("averaged", [0.5] + [1] * 11, [1, 6, 11]),
    ],
)
def test_a_run_follows_adamw(tmp_path, method, rates, kept_steps):
    problem = Problem(tmp_path, "bert", count=8)
    named = dict(problem.model.named_parameters())
    peaks = {name: 1e-2 if name.startswith("classifier") else 1e-3 for name in named}
    groups = [{"params": [w], "weight_decay": 0.01 * (w.dim() > 1)} for w in named.values()]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), eps=1e-6)
    expected = dict.fromkeys(named, 0)
    norms = []
    for step, rate in enumerate(rates):
        for group, peak in zip(optimizer.param_groups, peaks.values(), strict=True):
            group["lr"] = rate * peak
        problem.backward()
        norms.append(torch.nn.utils.clip_grad_norm_(named.values(), 5))
        optimizer.step()
        if step in kept_steps:
            expected = {k: v + named[k].detach() / len(kept_steps) for k, v in expected.items()}
    assert min(norms) < 5 < max(norms)

    for form in FORMS:
        trained = problem.probe(form, method, len(rates), 1e-3, 1e-2)
        torch.testing.assert_close(trained, expected, rtol=0, atol=1e-4)
        # Rows that no text uses only decay, by less than the tolerance above.
        table = "bert.embeddings.word_embeddings.weight"
        torch.testing.assert_close(trained[table][-9:], expected[table][-9:], rtol=2e-6, atol=0)
