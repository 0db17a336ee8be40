"""A SetFit model, converted as its refusal says, answers as SetFit does."""

import json
import re
import runpy
import sys

import pytest
import torch
from safetensors.torch import load_file
from support.tiny_models import tiny_encoder
from support.world import OLD_LABELS, read_rows

TEXTS = ["wake me at seven", "", "play my música 北京", "pay the bill and " * 20]


def save_setfit(folder, world, head, labels, pooling="mean", unit_length=False):
    import setfit
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules as models
    from sklearn.linear_model import LogisticRegression

    modules = [models.Transformer(str(tiny_encoder(folder / "encoder")), max_seq_length=20)]
    modules += [models.Pooling(32, pooling), *[models.Normalize()] * unit_length]
    body = SentenceTransformer(modules=modules, device="cpu")
    if head == "torch":
        torch.manual_seed(0)
        fitted = setfit.SetFitHead(32, len(labels), temperature=0.5)
    else:
        rows = [row for row in read_rows(world.old_train) if row["label"] in labels]
        states = body.encode([row["text"] for row in rows])
        fitted = LogisticRegression().fit(states, [row["label"] for row in rows])
    # A head that was fitted on names has them in another order than this.
    model = setfit.SetFitModel(body, fitted, labels=labels[::-1])
    model.save_pretrained(str(folder / "pickled"))
    return model


def convert(server, folder, monkeypatch):
    refusal = server.error("import", "s", folder / "pickled")
    (folder / "convert.py").write_text(re.search(r'python -c "(.*)" MODEL NEW_FOLDER', refusal)[1])
    monkeypatch.setattr(sys, "argv", ["-c", str(folder / "pickled"), str(folder / "converted")])
    runpy.run_path(str(folder / "convert.py"))
    return folder / "converted"


def scores(server, model, labels, texts=TEXTS):
    reply = server.json("predict", model, *texts, "--top-k", len(labels))
    tops = [{top["label"]: top["score"] for top in p["top"]} for p in reply["predictions"]]
    return torch.tensor([[top[label] for label in labels] for top in tops])


@pytest.mark.parametrize(
    ("head", "count", "pooling", "unit_length"),
    [
        ("torch", 5, "mean", True),
        ("torch", 3, "cls", False),
        ("sklearn", 5, "mean", False),
        ("sklearn", 2, "cls", True),
    ],
)
def test_it_answers_as_setfit_does(
    world, pending, tmp_path, monkeypatch, head, count, pooling, unit_length
):
    model = save_setfit(tmp_path, world, head, OLD_LABELS[:count], pooling, unit_length)
    pending.json("import", "s", convert(pending, tmp_path, monkeypatch))
    labels = model.labels if head == "torch" else model.model_head.classes_.tolist()
    expected = torch.as_tensor(model.predict_proba(TEXTS)).float()
    assert (scores(pending, "s", labels) - expected).abs().max() < 1e-5


def test_it_is_updated_blended_and_exported(world, pending, tmp_path, monkeypatch):
    from sentence_transformers import SentenceTransformer

    save_setfit(tmp_path, world, "sklearn", OLD_LABELS, unit_length=True)
    folder = convert(pending, tmp_path, monkeypatch)
    pending.json("import", "s", folder, "--train", world.old_train, "--dev", world.old_dev)
    rows = ["--train", world.new_train, "--dev", world.new_dev]
    best = pending.json("update", "s", *rows, "--blend", "plain")["points"][0]
    assert best["accuracy"] > best["old_accuracy"] + 0.1
    pending.json("release", "s", "--alpha", 0.3)
    pending.stop()
    pending.start()
    pending.json("export", "s", out := tmp_path / "out")

    labels = json.loads((out / "config_setfit.json").read_text())["labels"]
    head = load_file(out / "model_head.safetensors")
    states = SentenceTransformer(str(out), device="cpu").encode(TEXTS, convert_to_tensor=True)
    expected = (states @ head["weight"].T + head["bias"]).softmax(1)
    assert (scores(pending, "s", labels) - expected).abs().max() < 1e-5
    pending.json("import", "back", out)
    assert scores(pending, "back", labels).equal(scores(pending, "s", labels))

    # As a base it is only a sentence encoder, so its head need not be converted.
    assert pending.json("train", "t", "--base", tmp_path / "pickled", *rows)["pooling"] == "mean"

    modules = json.loads((out / "modules.json").read_text())
    (out / "modules.json").write_text(
        json.dumps([*modules, {"type": "sentence_transformers.models.Dense"}])
    )
    assert "Dense" in pending.error("import", "dense", out)


def test_the_encoder_s_own_settings_are_honoured_or_refused(world, pending, tmp_path, monkeypatch):
    save_setfit(tmp_path, world, "torch", OLD_LABELS)
    folder = convert(pending, tmp_path, monkeypatch)
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 40}')
    assert pending.json("import", "s", folder)["max_tokens"] == 40
    for key, value in ("do_lower_case", True), ("processing_kwargs", {"text": {"max_length": 8}}):
        (tmp_path / "pickled" / "sentence_bert_config.json").write_text(json.dumps({key: value}))
        assert key in pending.error("import", "s", tmp_path / "pickled")
