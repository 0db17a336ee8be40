"""Tiny Hugging Face checkpoints with random weights, which train in a second and need no network.

A family's tokenizer is the same for every seed, so any two of its classifiers can be blended.
"""

import functools
import string
from pathlib import Path

FAMILIES = ["bert", "roberta", "xlm-roberta", "distilbert"]
MAX_TOKENS = 64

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

    if family in ("bert", "distilbert"):
        special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
        endings = ["##" + ending for ending in [*CHARACTERS, "ing", "ed", "er", "ly", "tion"]]
        kind = transformers.BertTokenizer if family == "bert" else transformers.DistilBertTokenizer
        return kind(vocab=_numbered([*special, *CHARACTERS, *endings, *WORDS]))
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    if family == "roberta":
        merges = [("Ġ" + word[:i], word[i]) for word in WORDS for i in range(len(word))]
        merges = list(dict.fromkeys(merges))
        tokens = [*special, *sorted(ByteLevel.alphabet()), *map("".join, merges)]
        return transformers.RobertaTokenizer(vocab=_numbered(tokens), merges=merges)
    pieces = [(token, 0.0) for token in special] + [("▁" + word, -3.0) for word in WORDS]
    pieces += [(character, -5.0) for character in "▁" + CHARACTERS]
    return transformers.XLMRobertaTokenizer(vocab=pieces)


def _save(folder, auto_class, family, seed, settings):
    import torch
    import transformers

    tokenizer = _tokenizer(family)
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    shape["hidden_dim" if family == "distilbert" else "intermediate_size"] = 72
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=len(tokenizer),
        max_position_embeddings=MAX_TOKENS + (2 if "roberta" in family else 0),
        **shape | settings,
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
                weight.copy_(noise * (0.1 if "word" in name else 0.02))
            else:
                weight.copy_(noise * weight.shape[1] ** -0.5)
    transformers.logging.disable_progress_bar()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return Path(folder)


def tiny_encoder(folder, family="bert", seed=0, **settings):
    """Writes a bare encoder to `folder`, and returns it. `settings` go into its config."""
    return _save(folder, "AutoModel", family, seed, settings)


def tiny_classifier(folder, labels, family="bert", seed=0, **settings):
    """Writes a classifier whose head's rows are `labels` to `folder`, and returns it."""
    settings |= {"id2label": dict(enumerate(labels)), "label2id": _numbered(labels)}
    return _save(folder, "AutoModelForSequenceClassification", family, seed, settings)
