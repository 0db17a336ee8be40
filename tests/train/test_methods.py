"""Compares a whole run of each method with its definition, written out in PyTorch."""

import numpy as np
import pytest
import torch
from support.one_batch import FORMS, OLD_LABELS, Problem, load_model
from support.tiny_models import WORDS, tiny_classifier
from torch.func import functional_call
from torch.nn.functional import kl_div

RATE, HEAD_RATE = 1e-3, 1e-2
FALLING = [0.5, 1] + [left / 10 for left in range(10, 0, -1)]
STEPS = len(FALLING)


def in_head(name):
    return name.startswith(("classifier", "bert.pooler"))


class Finetune:
    """AdamW over `learnt`. The other methods override parts of it."""

    rates = FALLING
    strength = 0

    def __init__(self, problem):
        self.problem = problem
        self.inputs = problem.encode(problem.texts)
        self.start = {name: w.detach() for name, w in problem.model.named_parameters()}
        self.held = [name for name in self.start if not (problem.adds_label and in_head(name))]
        self.learnt = {n: w.clone().requires_grad_() for n, w in self.choose().items()}

    def choose(self):
        return self.start

    def decays(self, name):
        return self.learnt[name].dim() > 1

    def weights(self, step):
        return self.start | self.learnt

    def result(self):
        return self.weights(None)

    def logits(self, step, inputs):
        return functional_call(self.problem.model, self.weights(step), (), inputs).logits

    def loss(self, step):
        return self.problem.loss(self.logits(step, self.inputs))

    def after_step(self, rates):
        pass

    def run(self):
        groups = [
            {"params": [w], "weight_decay": 0.01 * self.decays(n)} for n, w in self.learnt.items()
        ]
        optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), eps=1e-6)
        by_label = [n for n in ("classifier.weight", "classifier.bias") if n in self.learnt]
        frozen = len(OLD_LABELS) * self.problem.adds_label
        self.norms = []
        for step, share in enumerate(self.rates):
            rates = {n: share * (HEAD_RATE if n in by_label else RATE) for n in self.learnt}
            for group, rate in zip(optimizer.param_groups, rates.values(), strict=True):
                group["lr"] = rate
            optimizer.zero_grad()
            self.loss(step).backward()
            for name in by_label:
                self.learnt[name].grad[:frozen] = 0
            self.norms.append(torch.nn.utils.clip_grad_norm_(self.learnt.values(), 5))
            optimizer.step()
            with torch.no_grad():
                self.after_step(rates)
                for name in by_label:
                    self.learnt[name][:frozen] = self.start[name][:frozen]
        with torch.no_grad():
            return {name: weight.detach() for name, weight in self.result().items()}


class PriorWd(Finetune):
    strength = 150  # More than the head's rate leaves room for.

    def decays(self, name):
        return name not in self.held and super().decays(name)

    def after_step(self, rates):
        for name in self.held:
            weight = self.learnt[name]
            weight -= min(rates[name] * self.strength, 1) * (weight - self.start[name])


class Ewc(Finetune):
    strength = 0.5

    def __init__(self, problem):
        super().__init__(problem)
        self.fisher = problem.fisher()

    def loss(self, step):
        distances = [self.fisher[n] * (self.learnt[n] - self.start[n]) ** 2 for n in self.held]
        return super().loss(step) + self.strength * sum(each.sum() for each in distances)


class Mixout(Finetune):
    strength = 0.6

    def replaced(self, key, shape):
        """The mask that core/backend/dropout.h defines."""
        rows, columns = np.indices(shape, dtype=np.uint32)
        x = np.uint32(key) + rows * np.uint32(0x9E3779B1) + columns
        for _ in range(2):
            x = (x ^ (x >> 16)) * np.uint32(0x045D9F3B)
        return torch.tensor((x >> 8) < int(self.strength * 2**24))

    def weights(self, step):
        weights = super().weights(step)
        if step is None:
            return weights
        matrices = [n for n in self.held if weights[n].dim() > 1 and "embeddings" not in n]
        for name, key in zip(matrices, self.problem.draws[step], strict=False):
            old = self.start[name]
            mixed = torch.where(self.replaced(key, old.shape), old, weights[name])
            weights[name] = (mixed - self.strength * old) / (1 - self.strength)
        return weights


class Distill(Finetune):
    strength = 0.7

    def loss(self, step):
        logits = self.logits(step, self.inputs)
        teacher = (self.problem.old(**self.inputs).logits.detach() / 2).softmax(-1)
        student = (logits[:, : len(OLD_LABELS)] / 2).log_softmax(-1)
        divergence = self.problem.mean(kl_div(student, teacher, reduction="none").sum(-1))
        return self.problem.loss(logits) + self.strength * 4 * divergence


class BitFit(Finetune):
    def choose(self):
        return {n: w for n, w in self.start.items() if n.endswith("bias") or "classifier" in n}


class Ia3(Finetune):
    def choose(self):
        ends = ("key", "value", "pooler.dense") + ("classifier",) * (not self.problem.adds_label)
        maps = [name.removesuffix(".bias") for name in self.start if name.endswith(".bias")]
        self.scaled = [
            name
            for name in maps
            if name.endswith(ends) or (name.endswith("output.dense") and "attention" not in name)
        ]
        new_rows = {n: w for n, w in self.start.items() if "classifier" in n and n not in self.held}
        return new_rows | {n: torch.ones_like(self.start[n + ".bias"]) for n in self.scaled}

    def weights(self, step):
        weights = super().weights(step)
        for name in self.scaled:
            scale = weights.pop(name)
            weights[name + ".weight"] = weights[name + ".weight"] * scale[:, None]
            weights[name + ".bias"] = weights[name + ".bias"] * scale
        return weights


METHODS = {
    "finetune": Finetune,
    "prior-wd": PriorWd,
    "ewc": Ewc,
    "mixout": Mixout,
    "distill": Distill,
    "bitfit": BitFit,
    "ia3": Ia3,
}


@pytest.mark.parametrize("adds_label", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_a_run_follows_the_method_s_definition(tmp_path, method, adds_label):
    problem = Problem(tmp_path, adds_label=adds_label)
    settings = (method, STEPS, RATE, HEAD_RATE, METHODS[method].strength)
    trained = [problem.probe(form, *settings) for form in FORMS]
    reference = METHODS[method](problem)
    expected = reference.run()
    for weights in trained:
        torch.testing.assert_close(weights, expected, rtol=0, atol=1e-4)
        # Rows that no text uses only decay, by less than the tolerance above.
        table = "bert.embeddings.word_embeddings.weight"
        torch.testing.assert_close(weights[table][-9:], expected[table][-9:], rtol=2e-6, atol=0)
    if method == "finetune":
        assert min(reference.norms) < 5 < max(reference.norms)
    else:
        plain = Finetune(problem).run()
        assert max((plain[name] - expected[name]).abs().max() for name in plain) > 1e-3


def test_self_training_adds_the_teacher_s_probabilities_to_each_batch(tmp_path):
    problem = Problem(tmp_path / "old")
    problem.unlabelled = [" ".join(WORDS[i : 2 * i]) for i in range(35, 40)]
    teacher = tiny_classifier(tmp_path / "teacher", OLD_LABELS, seed=5)
    inputs = problem.encode(problem.unlabelled)
    targets = load_model(teacher)(**inputs).logits.detach().softmax(-1)

    class SelfTrained(Finetune):
        def loss(self, step):
            taught = kl_div(self.logits(step, inputs).log_softmax(-1), targets, reduction="sum")
            return (8 * super().loss(step) + taught) / (8 + 5)

    trained = problem.probe("tuned", "finetune", STEPS, RATE, HEAD_RATE, 0, teacher)
    torch.testing.assert_close(trained, SelfTrained(problem).run(), rtol=0, atol=1e-4)
