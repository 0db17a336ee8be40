"""Folders that are more than one model's files."""

import peft
import pytest
import torch
from support.tiny_models import tiny_encoder
from transformers import AutoModelForSequenceClassification, AutoTokenizer


def test_an_adapter_is_sent_with_its_base(client, tmp_path):
    base = tiny_encoder(tmp_path / "base")
    settings = peft.LoraConfig(task_type="SEQ_CLS", init_lora_weights=False)
    model = peft.get_peft_model(AutoModelForSequenceClassification.from_pretrained(base), settings)
    model.eval().save_pretrained(tmp_path / "adapter")
    client.import_("a", tmp_path / "adapter", labels=["no", "yes"])
    with torch.no_grad():
        logits = model(**AutoTokenizer.from_pretrained(base)("wake me", return_tensors="pt")).logits
    assert client.predict("a", ["wake me"])[0].score == pytest.approx(
        logits.softmax(1).max().item(), abs=1e-5
    )


def test_a_pickled_setfit_head_is_refused_with_its_conversion(client, tmp_path):
    import noflip

    (tiny_encoder(tmp_path) / "model_head.pkl").write_bytes(b"never read")
    with pytest.raises(noflip.NoflipError, match="python -c"):
        client.import_("s", tmp_path)
