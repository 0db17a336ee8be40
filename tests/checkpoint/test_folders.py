"""Folders that transformers writes are read, and those that noflip writes load in transformers."""

import subprocess

import pytest
import torch
from safetensors.torch import load_file, save_file
from support.needs import BUILD
from support.tiny_models import FAMILIES, tiny_classifier
from transformers import AutoModelForSequenceClassification, AutoTokenizer

LABELS = ["alarm", "music", "weather"]


def blend(old, new, alpha, out):
    subprocess.run([BUILD / "tests/folder_probe", old, new, str(alpha), out], check=True)
    return out


def weights(folder):
    return load_file(folder / "model.safetensors")


def assert_read_as(folder, expected):
    read = weights(blend(folder, folder, 1, folder / "read"))
    torch.testing.assert_close(read, expected, rtol=0, atol=0)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_blend_loads_in_transformers(tmp_path, family):
    old = tiny_classifier(tmp_path / "old", LABELS, family, seed=1)
    new = tiny_classifier(tmp_path / "new", LABELS, family, seed=2)
    out = blend(old, new, 0.3, tmp_path / "out")

    model, report = AutoModelForSequenceClassification.from_pretrained(
        out, output_loading_info=True
    )
    assert not any(report.values())
    assert model.config.id2label == dict(enumerate(LABELS))
    expected = AutoModelForSequenceClassification.from_pretrained(old)
    from_new = AutoModelForSequenceClassification.from_pretrained(new).state_dict()
    expected.load_state_dict(
        {k: 0.3 * v + 0.7 * from_new[k] for k, v in expected.state_dict().items()}
    )
    inputs = [
        AutoTokenizer.from_pretrained(f)("Wake me at 7", return_tensors="pt") for f in (out, old)
    ]
    torch.testing.assert_close(model(**inputs[0]).logits, expected(**inputs[1]).logits)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_widened_exactly(tmp_path, dtype):
    halves = {k: v.to(dtype) for k, v in weights(tiny_classifier(tmp_path, LABELS)).items()}
    save_file(halves, tmp_path / "model.safetensors")
    assert_read_as(tmp_path, {k: v.float() for k, v in halves.items()})


def test_shards_are_joined(tmp_path):
    expected = {k: v.clone() for k, v in weights(tiny_classifier(tmp_path, LABELS)).items()}
    model = AutoModelForSequenceClassification.from_pretrained(tmp_path)
    model.save_pretrained(tmp_path / "sharded", max_shard_size="30KB")
    AutoTokenizer.from_pretrained(tmp_path).save_pretrained(tmp_path / "sharded")
    assert len(list(tmp_path.glob("sharded/*.safetensors"))) > 1
    assert_read_as(tmp_path / "sharded", expected)


def test_older_names_and_stored_buffers_are_understood(tmp_path):
    def older(name):
        name = name.removeprefix("bert.").replace("LayerNorm.weight", "LayerNorm.gamma")
        return name.replace("LayerNorm.bias", "LayerNorm.beta")

    expected = {k: v.clone() for k, v in weights(tiny_classifier(tmp_path, LABELS)).items()}
    stored = {older(k): v for k, v in expected.items()}
    stored["embeddings.position_ids"] = torch.arange(64)[None]
    save_file(stored, tmp_path / "model.safetensors")
    assert_read_as(tmp_path, expected)
