"""Configs that take a family through its other paths, as (family, settings)."""

import pytest

DEBERTA_V2 = {"conv_kernel_size": 3, "conv_act": "gelu", "type_vocab_size": 2}
BIASES = dict.fromkeys(["norm_bias", "attention_bias", "mlp_bias", "classifier_bias"], True)
OWN_ROTATION = {
    "full_attention": {"rope_type": "default", "rope_theta": 50.0},
    "sliding_attention": {"rope_type": "default", "rope_theta": 7.0},
}
_VARIANTS = {
    "gelu_new": ("bert", {"hidden_act": "gelu_new"}),
    "gelu_pytorch_tanh": ("modernbert", {"hidden_activation": "gelu_pytorch_tanh"}),
    "electra of one width": ("electra", {"embedding_size": 32}),
    "deberta with a convolution": ("deberta-v2", DEBERTA_V2),
    "deberta with own projections": (
        "deberta-v2",
        {"share_att_key": False, "norm_rel_ebd": "none"},
    ),
    "deberta with one product": (
        "deberta-v2",
        {"pos_att_type": ["p2c"], "position_buckets": -1, "max_relative_positions": 9},
    ),
    "deberta with absolute positions": (
        "deberta-v2",
        {
            "relative_attention": False,
            "norm_rel_ebd": "none",
            "position_biased_input": True,
            "pooler_hidden_act": "tanh",
        },
    ),
    "modernbert on the mean": (
        "modernbert",
        {
            "classifier_pooling": "mean",
            "position_embedding_type": "sans_pos",
            "num_hidden_layers": 4,
        },
    ),
    "modernbert with biases": ("modernbert", BIASES | {"classifier_activation": "relu"}),
    "modernbert with own rotation": (
        "modernbert",
        {"rope_parameters": OWN_ROTATION, "num_hidden_layers": 3, "global_attn_every_n_layers": 2},
    ),
}
variants = pytest.mark.parametrize(("family", "settings"), _VARIANTS.values(), ids=_VARIANTS.keys())
