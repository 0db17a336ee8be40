"""The families whose layers are not BERT's, through every blend and several methods."""

import json

import pytest
from support.tiny_models import tiny_classifier, tiny_encoder


@pytest.mark.parametrize("family", ["mpnet", "deberta-v2", "modernbert"])
def test_every_blend_and_kind_of_method_gives_a_curve_that_ends_at_old(
    world, pending, tmp_path, family
):
    base = tiny_encoder(tmp_path / "base", family)
    made = pending.json(
        "train", "f", "--base", base, "--train", world.old_train, "--dev", world.old_dev
    )
    assert made["family"] == family and made["dev"]["accuracy"] > 0.5
    for flags in (
        ["--blend", "guarded", "--method", "varied"],
        ["--blend", "fisher", "--method", "ia3"],
        ["--blend", "plain", "--method", "bitfit", "--head-learning-rate", 0.05],
    ):
        update = pending.json(
            "update", "f", "--train", world.new_train, "--dev", world.new_dev, "--epochs", 5, *flags
        )
        new, *_, old = update["points"]
        assert new["positive_flips"] > 0 == old["negative_flips"] == old["positive_flips"], flags


def test_a_guard_moves_a_live_model_to_another_family(world, pending, tmp_path):
    base = tiny_encoder(tmp_path / "base", "modernbert")
    made = pending.json(
        "train", "m", "--base", base, "--train", world.new_train, "--dev", world.new_dev
    )
    points = pending.json("pair", "m", "live", made["id"])["points"]
    assert points[0]["negative_flips"] > points[15]["negative_flips"]


YARN = {"full_attention": {"rope_type": "yarn", "factor": 2.0}}
REFUSED = [
    ("modernbert", "rope_parameters", YARN),
    ("modernbert", "rope_scaling", {"rope_type": "linear", "factor": 2.0}),
    ("modernbert", "layer_types", ["sliding_attention", "full_attention"]),
    ("modernbert", "classifier_pooling", "max"),
    ("modernbert", "classifier_activation", "silu"),
    ("modernbert", "norm_bias", "no"),
    ("modernbert", "num_attention_heads", 32),
    ("deberta-v2", "pos_att_type", "c2p|p2p"),
    ("deberta-v2", "pos_att_type", ["C2P"]),
    ("modernbert", "sliding_window", 0),
    ("modernbert", "rope_parameters", {"rope_theta": 50.0}),
    ("deberta-v2", "embedding_size", 16),
    ("deberta-v2", "attention_head_size", 4),
    ("deberta-v2", "conv_groups", 2),
    ("deberta-v2", "conv_kernel_size", 2),
    ("deberta-v2", "position_buckets", 1000),
    ("mpnet", "pad_token_id", 0),
    ("mpnet", "relative_attention_num_buckets", 16),
]


def test_a_setting_that_is_not_computed_is_refused_by_name(pending, tmp_path):
    for family, key, value in REFUSED:
        file = tiny_classifier(tmp_path / family, ["a", "b"], family) / "config.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | {key: value}))
        assert key in pending.error("import", "f", tmp_path / family)


def test_settings_that_differ_keep_two_checkpoints_from_a_plain_blend(pending, tmp_path):
    for pooling in ("cls", "mean"):
        pending.json(
            "import",
            "f",
            tiny_classifier(
                tmp_path / pooling, ["a", "b"], "modernbert", classifier_pooling=pooling
            ),
        )
    (tmp_path / "dev.csv").write_text("text,label\nhi,a\nbye,b\n")
    said = pending.error("pair", "f", "v1", "v2", "--blend", "plain", "--dev", tmp_path / "dev.csv")
    assert 'classifier_pooling ("cls" and "mean")' in said
