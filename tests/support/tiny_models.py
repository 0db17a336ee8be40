"""Tiny Hugging Face checkpoints with random weights, which train in a second and need no network.

A family's tokenizer is the same for every seed, so any two of its classifiers can be blended.
"""

import functools
import string
from pathlib import Path

FAMILIES = ["bert", "roberta", "xlm-roberta", "distilbert"]
FAMILIES += ["camembert", "electra", "mpnet", "deberta-v2", "modernbert"]
MAX_TOKENS = 64

# Where a family's published models differ from its config's defaults, or a default is too large.
_SETTINGS = {
    "electra": {"embedding_size": 24},
    "deberta-v2": {
        "relative_attention": True,
        "position_biased_input": False,
        "position_buckets": 16,
        "pos_att_type": "p2c|c2p",
        "norm_rel_ebd": "layer_norm",
        "share_att_key": True,
    },
    "modernbert": {"local_attention": 16, "pad_token_id": 1}
    | dict.fromkeys(["bos_token_id", "cls_token_id"], 0)
    | dict.fromkeys(["eos_token_id", "sep_token_id"], 2),
}

_COMMON = """
a about account alarm all am an and are at be bill book call can cancel card change check day do
email for from get have help hello how i in is it light lights list lost me meeting money music my
need new next news no not of off on order pay play please refund send set seven song stop tell
that the this time to today tomorrow turn up wake want was weather what when where will with you
"""
WORDS = _COMMON.split()
CHARACTERS = string.ascii_lowercase + string.digits + string.punctuation


def _numbered(tokens):
    return {token: index for index, token in enumerate(dict.fromkeys(tokens))}


@functools.cache
def _tokenizer(family):
    import transformers
    from tokenizers.pre_tokenizers import ByteLevel

    brackets = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    angles = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    if family in ("bert", "distilbert", "electra", "mpnet"):
        endings = ["##" + ending for ending in [*CHARACTERS, "ing", "ed", "er", "ly", "tion"]]
        special = [*angles, "[UNK]"] if family == "mpnet" else brackets
        name = {"distilbert": "DistilBert", "mpnet": "MPNet"}.get(family, "Bert")
        vocabulary = _numbered([*special, *CHARACTERS, *endings, *WORDS])
        return getattr(transformers, name + "Tokenizer")(vocab=vocabulary)
    if family in ("roberta", "modernbert"):
        merges = [("Ġ" + word[:i], word[i]) for word in WORDS for i in range(len(word))]
        merges = list(dict.fromkeys(merges))
        tokens = [*angles, *sorted(ByteLevel.alphabet()), *map("".join, merges)]
        roberta = transformers.RobertaTokenizer(vocab=_numbered(tokens), merges=merges)
        if family == "roberta":
            return roberta
        return transformers.PreTrainedTokenizerFast(
            tokenizer_object=roberta.backend_tokenizer,
            pad_token="<pad>",
            model_input_names=["input_ids", "attention_mask"],
        )
    special = brackets if family == "deberta-v2" else angles
    pieces = [(token, 0.0) for token in special] + [("▁" + word, -3.0) for word in WORDS]
    pieces += [(character, -5.0) for character in "▁" + CHARACTERS]
    name = {"deberta-v2": "DebertaV2", "camembert": "Camembert"}.get(family, "XLMRoberta")
    return getattr(transformers, name + "Tokenizer")(vocab=pieces)


def _save(folder, auto_class, family, seed, settings):
    import torch
    import transformers

    tokenizer = _tokenizer(family)
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    shape["hidden_dim" if family == "distilbert" else "intermediate_size"] = 72
    counts_from_padding = family in ("roberta", "xlm-roberta", "camembert", "mpnet")
    shape["max_position_embeddings"] = MAX_TOKENS + 2 * counts_from_padding
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=len(tokenizer),
        **shape | _SETTINGS.get(family, {}) | settings,
    )
    model = getattr(transformers, auto_class).from_config(config)
    # Weights this large let a text's words reach its first token, so that answers differ.
    random = torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for name, weight in model.named_parameters():
            noise = torch.randn(weight.shape, generator=random)
            if weight.dim() == 1:
                weight.copy_(0.02 * noise + name.endswith("weight"))
            elif "embeddings" in name:
                weight.copy_(noise * (0.1 if "word" in name or "tok_" in name else 0.02))
            else:
                weight.copy_(noise * weight[0].numel() ** -0.5)
    transformers.logging.disable_progress_bar()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return Path(folder)


def tiny_encoder(folder, family="bert", seed=0, **settings):
    """Writes a bare encoder to `folder`, and returns it. `settings` go into its config."""
    return _save(folder, "AutoModel", family, seed, settings)


def tiny_tagger(folder, tags, family="bert", seed=0, **settings):
    """Writes a token classifier whose head's rows are `tags` to `folder`, and returns it."""
    settings |= {"id2label": dict(enumerate(tags)), "label2id": _numbered(tags)}
    return _save(folder, "AutoModelForTokenClassification", family, seed, settings)


def tiny_classifier(folder, labels, family="bert", seed=0, **settings):
    """Writes a classifier whose head's rows are `labels` to `folder`, and returns it."""
    settings |= {"id2label": dict(enumerate(labels)), "label2id": _numbered(labels)}
    return _save(folder, "AutoModelForSequenceClassification", family, seed, settings)
