"""Classifiers on a sentence encoder, whose head is linear in its pooled state."""

import json
import subprocess
import sys

import pytest
import torch
from support.needs import ROOT
from support.tiny_models import FAMILIES, tiny_encoder
from support.world import ADDED_LABEL, read_rows, write_rows
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

MEAN = {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False}
FROZEN = ["--learning-rate", 0, "--head-learning-rate", 0, "--epochs", 1]


def sentence_encoder(folder, pooling=MEAN, family="bert"):
    tiny_encoder(folder, family)
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(pooling))
    return folder


def train(server, world, base, *flags):
    rows = ["--train", world.old_train, "--dev", world.old_dev]
    return server.json("train", "p", "--base", base, *rows, *flags)


def inputs_of(folder, file):
    texts = [row["text"] for row in read_rows(file)]
    return AutoTokenizer.from_pretrained(folder)(texts, padding=True, return_tensors="pt")


def probabilities(server, file, labels, *which, model="p"):
    reply = server.json("predict", model, "--file", file, "--top-k", len(labels), *which)
    tops = [{top["label"]: top["score"] for top in p["top"]} for p in reply["predictions"]]
    return torch.tensor([[top[label] for label in labels] for top in tops])


def in_transformers(folder, file, dtype=torch.float32):
    model = AutoModelForSequenceClassification.from_pretrained(folder, dtype=dtype).eval()
    with torch.no_grad():
        logits = model(**inputs_of(folder, file)).logits
    return list(model.config.id2label.values()), logits.float().softmax(1)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("mode", ["mean", "cls"])
def test_an_export_answers_alike_in_transformers_and_comes_back_whole(
    world, pending, tmp_path, family, mode
):
    made = train(
        pending, world, sentence_encoder(tmp_path / "base", {"pooling_mode": mode}, family)
    )
    assert made["pooling"] == {"mean": "mean", "cls": "first token"}[mode]
    pending.json("export", "p", tmp_path / "out")

    labels, theirs = in_transformers(tmp_path / "out", world.test)
    ours = probabilities(pending, world.test, labels)
    assert (ours - theirs).abs().max() < 1e-4
    half = torch.bfloat16 if (family, mode) == ("mpnet", "mean") else torch.half
    assert (ours - in_transformers(tmp_path / "out", world.test, half)[1]).abs().mean() < 0.01

    back = pending.json("import", "back", tmp_path / "out")
    assert back["pooling"] == made["pooling"]
    assert probabilities(pending, world.test, labels, model="back").equal(ours)


def test_the_head_is_the_optimum_of_logistic_regression_on_the_mean(world, pending, tmp_path):
    base = sentence_encoder(tmp_path / "base")
    rows = read_rows(world.old_train)
    labels = train(pending, world, base, *FROZEN)["labels"]
    texts = [row["text"] for row in rows] + labels  # Each label's name counts as two rows.
    inputs = AutoTokenizer.from_pretrained(base)(texts, padding=True, return_tensors="pt")
    with torch.no_grad():
        states = AutoModel.from_pretrained(base).eval()(**inputs).last_hidden_state
    sums = (states * inputs["attention_mask"][..., None]).sum(1)
    x = torch.nn.functional.layer_norm(sums, sums.shape[1:]).double()
    x = x - x.mean(0)
    x = torch.nn.functional.pad(x / x.square().sum(1).mean().sqrt(), (0, 1), value=1)
    truths = torch.tensor([labels.index(row["label"]) for row in rows] + list(range(len(labels))))
    counts = torch.tensor([1.0] * len(rows) + [2.0] * len(labels))
    head = torch.zeros(x.shape[1], len(labels), dtype=torch.double, requires_grad=True)

    def objective():
        head.grad = None
        losses = torch.nn.functional.cross_entropy(x @ head, truths, reduction="none")
        loss = (counts * losses).sum() + 0.04 * head.square().sum()
        loss.backward()
        return loss

    torch.optim.LBFGS([head], max_iter=300, line_search_fn="strong_wolfe").step(objective)
    expected = (x @ head).softmax(1)[: len(rows)]
    assert (probabilities(pending, world.old_train, labels) - expected).abs().max() < 0.01


def test_fine_tuning_that_does_harm_is_dropped(world, pending, tmp_path):
    base = sentence_encoder(tmp_path / "base")
    probe = train(pending, world, base, *FROZEN)
    ruined = train(pending, world, base, "--learning-rate", 0.3, "--epochs", 1)
    assert (probe["head_only"], ruined["head_only"]) == (False, True)
    assert ruined["dev"]["correct"] == probe["dev"]["correct"]


def test_an_added_label_is_learnt_before_any_step_and_fades_under_a_guard(world, pending, tmp_path):
    train(pending, world, sentence_encoder(tmp_path / "base"))
    rows = ["--train", world.new_train, "--dev", world.new_dev]
    (added,) = pending.json("update", "p", *rows, *FROZEN)["added_labels"]
    assert added["label"] == ADDED_LABEL
    assert added["correct"][0] > added["correct"][19] == 0


@pytest.mark.parametrize("method", ["ewc", "ia3", "bitfit", "distill", "mixout", "retrain"])
def test_every_kind_of_method_keeps_the_head(world, pending, tmp_path, method):
    base = sentence_encoder(tmp_path / "base")
    train(pending, world, base)
    flags = ["--method", method, "--epochs", 1, *["--base", base] * (method == "retrain")]
    update = pending.json("update", "p", "--train", world.new_train, "--dev", world.new_dev, *flags)
    assert pending.json("checkpoints", "show", "p", update["new_checkpoint"])["pooling"] == "mean"
    assert update["points"][0]["accuracy"] > 0.4


def test_an_export_whose_pooling_layer_was_trained_imports_as_it_is(world, pending, tmp_path):
    train(pending, world, sentence_encoder(tmp_path / "base"))
    folder = tmp_path / "out"
    pending.json("export", "p", folder)
    model = AutoModelForSequenceClassification.from_pretrained(folder)
    with torch.no_grad():
        model.bert.encoder.layer[-1].output.dense.bias[3] = 2
    model.save_pretrained(folder)

    assert pending.json("import", "p", folder)["pooling"] == ""
    labels, theirs = in_transformers(folder, world.test)
    ours = probabilities(pending, world.test, labels, "--checkpoint", "v2")
    assert (ours - theirs).abs().max() < 1e-4


def test_an_export_can_be_trained_further_here_or_in_transformers(world, pending, tmp_path):
    train(pending, world, sentence_encoder(tmp_path / "base"))
    pending.json("export", "p", tmp_path / "out")
    assert train(pending, world, tmp_path / "out")["pooling"] == "mean"

    rows = ["--train", world.old_train, "--train", world.new_train]
    script = [sys.executable, ROOT / "examples" / "fine_tune.py"]
    folders = [tmp_path / "out", tmp_path / "new"]
    subprocess.run([*script, *folders, *rows, "--learning-rate", "1e-3"], check=True)
    made = pending.json("import", "p", tmp_path / "new", *rows[2:], "--dev", world.new_dev)
    points = pending.json("pair", "p", "live", made["id"], "--blend", "plain")["points"]
    assert points[0]["accuracy"] > points[0]["old_accuracy"]


@pytest.mark.parametrize(
    "pooling", [{"pooling_mode_max_tokens": True}, MEAN | {"pooling_mode_cls_token": True}]
)
def test_another_pooling_gets_the_stock_head(world, pending, tmp_path, pooling):
    made = train(pending, world, sentence_encoder(tmp_path / "base", pooling))
    assert (made["pooling"], made["digest"]) == ("", world.v1["digest"])


def test_a_damaged_pooling_config_is_named(world, pending, tmp_path):
    base = sentence_encoder(tmp_path / "base")
    (base / "1_Pooling" / "config.json").write_text("{")
    said = pending.error("train", "p", "--base", base, "--train", world.old_train)
    assert "1_Pooling/config.json" in said


def test_an_added_label_is_fitted_beside_a_change_of_meaning(world, pending, tmp_path):
    train(pending, world, sentence_encoder(tmp_path / "encoder"))
    rows = read_rows(world.new_train)
    split = [row | {"label": "songs", "changed": True} for row in rows if row["label"] == "music"]
    added = [row | {"changed": False} for row in rows if row["label"] == ADDED_LABEL]
    file = write_rows(tmp_path / "rows.jsonl", split[:20] + added)
    update = pending.json("update", "p", "--train", file, *FROZEN)
    assert [change["label"] for change in update["conflicts"]["changes"]] == ["songs"]
    (learnt,) = [label for label in update["added_labels"] if label["label"] == ADDED_LABEL]
    assert learnt["correct"][0] >= 0.3 * learnt["rows"]
