"""A LoRA adapter answers as PEFT's merge of it does."""

import json
import shutil

import peft
import pytest
import torch
from safetensors.torch import load_file, save_file
from support.needs import hub_folder
from support.server import Server
from support.tiny_models import tiny_classifier, tiny_encoder
from support.world import make_rows, write_rows
from transformers import AutoModelForSequenceClassification, AutoTokenizer

LABELS = ["alarm", "music", "weather"]
TEXTS = ["wake me at seven", "", "play my música 北京"]
ADAPTERS = {
    "plain": ("bert", {}),
    "rank-stabilised, with biases": ("roberta", {"use_rslora": True, "bias": "all"}),
    "dora": ("distilbert", {"use_dora": True, "target_modules": ["q_lin", "lin2"]}),
    "patterns": (
        "bert",
        {"rank_pattern": {"value": 2}, "alpha_pattern": {"layer.1.attention.self.query": 40}},
    ),
    "embeddings": ("bert", {"target_modules": ["word_embeddings", "key"]}),
    "stacked matrices": ("modernbert", {"target_modules": ["Wqkv", "Wi"]}),
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("adapters") / "data") as server:
        yield server


def save_adapter(folder, base, **settings):
    """Returns the model that PEFT merges from it."""
    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_pretrained(base, num_labels=len(LABELS))
    model = peft.get_peft_model(
        model, peft.LoraConfig(task_type="SEQ_CLS", r=4, lora_alpha=12, **settings)
    )
    with torch.no_grad():
        for weight in model.parameters():
            weight.add_(0.05 * torch.randn_like(weight) * weight.requires_grad)
    model.save_pretrained(folder)
    return model.merge_and_unload().eval()


def assert_answers_as(server, folder, base, merged):
    (folder / "labels.txt").write_text("\n".join(LABELS))
    made = server.json("import", "m", folder, "--labels", folder / "labels.txt")
    reply = server.json("predict", "m", *TEXTS, "--checkpoint", made["id"], "--top-k", 3)
    for text, prediction in zip(TEXTS, reply["predictions"], strict=True):
        logits = merged(**AutoTokenizer.from_pretrained(base)(text, return_tensors="pt")).logits
        expected = dict(zip(LABELS, logits.softmax(1)[0].tolist(), strict=True))
        assert {top["label"]: top["score"] for top in prediction["top"]} == pytest.approx(
            expected, abs=1e-5
        )
    return made


@pytest.mark.parametrize(("family", "settings"), ADAPTERS.values(), ids=ADAPTERS.keys())
def test_an_adapter_on_a_folder(server, tmp_path, family, settings):
    # PEFT saves no hidden layer of ModernBERT's head, so the base must have it.
    base = (
        tiny_classifier(tmp_path / "base", LABELS, family)
        if family == "modernbert"
        else tiny_encoder(tmp_path / "base", family)
    )
    assert_answers_as(
        server, tmp_path / "adapter", base, save_adapter(tmp_path / "adapter", base, **settings)
    )


def test_an_adapter_whose_base_is_on_the_hub(server, tmp_path):
    repo = "sentence-transformers/all-MiniLM-L6-v2"
    hub_folder(repo)
    made = assert_answers_as(server, tmp_path, repo, save_adapter(tmp_path, repo))
    assert f" on {repo}@" in made["source"]


def test_a_base_that_has_moved_can_be_copied_beside_its_adapter(server, tmp_path):
    base, adapter = tiny_encoder(tmp_path / "base"), tmp_path / "adapter"
    merged = save_adapter(adapter, base)
    moved = base.rename(tmp_path / "moved")
    assert "copy the base model's files" in server.error("import", "m", adapter)
    shutil.copytree(moved, adapter, dirs_exist_ok=True)
    assert_answers_as(server, adapter, moved, merged)

    (adapter / "1_Pooling").mkdir()
    (adapter / "1_Pooling" / "config.json").write_text('{"pooling_mode": "mean"}')
    rows = write_rows(tmp_path / "rows.jsonl", make_rows(30, 1))
    assert server.json("train", "t", "--base", adapter, "--train", rows)["pooling"] == "mean"


def test_an_adapter_s_head_does_not_take_the_names_of_its_base_s(server, tmp_path):
    base = tiny_classifier(tmp_path / "base", ["yes", "maybe", "no"], problem_type="regression")
    merged = save_adapter(tmp_path / "adapter", base, bias="all")
    weights = load_file(base / "model.safetensors")
    older = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): tensor.clone()
        for name, tensor in weights.items()
    }
    save_file(older, base / "model.safetensors")
    assert server.json("import", "unnamed", tmp_path / "adapter")["labels"][0] == "LABEL_0"
    assert_answers_as(server, tmp_path / "adapter", base, merged)


def test_what_would_merge_in_another_way_is_refused_by_name(server, tmp_path):
    save_adapter(tmp_path / "adapter", tiny_encoder(tmp_path / "base"))
    file = tmp_path / "adapter" / "adapter_config.json"
    plain = json.loads(file.read_text())
    narrow = str(tiny_encoder(tmp_path / "narrow", hidden_size=16))
    for key, value, cause in [
        ("peft_type", "IA3", "peft_type"),
        ("init_lora_weights", "pissa", "init_lora_weights"),
        ("layer_replication", [[0, 2], [1, 2]], "layer_replication"),
        ("a_later_variant", True, "a_later_variant"),
        ("alpha_pattern", {".*query": 2}, "alpha_pattern"),
        ("base_model_name_or_path", None, "base_model_name_or_path"),
        ("base_model_name_or_path", narrow, "does not fit the base"),
    ]:
        file.write_text(json.dumps(plain | {key: value}))
        assert cause in server.error("import", "refused", tmp_path / "adapter")
