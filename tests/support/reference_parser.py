"""An exported parser in PyTorch, written from docs/reference/checkpoints.md.

It takes plain, lower-case texts.
"""

import json

import torch
import torch.nn.functional as F  # noqa: N812
from safetensors.torch import load_file
from transformers import AutoModel, AutoTokenizer

START, OPENED, CLOSED, FIRST_WORD, LAST_WORD = range(5)


class ReferenceParser:
    def __init__(self, folder):
        self.config = json.loads((folder / "config.json").read_text())
        self.labels = [self.config["id2label"][str(i)] for i in range(len(self.config["id2label"]))]
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.encoder = AutoModel.from_pretrained(folder, add_pooling_layer=False).eval()
        self.decoder = {
            name: weight.requires_grad_()
            for name, weight in load_file(folder / "model.safetensors").items()
            if name.startswith("decoder.")
        }

    def gradients(self):
        named = {"bert." + name: weight for name, weight in self.encoder.named_parameters()}
        return {name: weight.grad for name, weight in (named | self.decoder).items()}

    def _pair(self, name):
        return self.decoder[f"decoder.{name}.weight"], self.decoder[f"decoder.{name}.bias"]

    def _linear(self, name, x):
        return F.linear(x, *self._pair(name))

    def _norm(self, name, x):
        return F.layer_norm(x, x.shape[-1:], *self._pair(name), self.config["layer_norm_eps"])

    def _attend(self, prefix, x, memory, causal):
        heads = self.config["decoder_attention_heads"]
        parts = [
            self._linear(prefix + name, source).unflatten(1, (heads, -1)).transpose(0, 1)
            for name, source in (("query", x), ("key", memory), ("value", memory))
        ]
        return F.scaled_dot_product_attention(*parts, is_causal=causal).transpose(0, 1).flatten(1)

    def _logits(self, cues, states):
        """For each cue: a logit for each label, one to close, and one for each token."""
        rows = []
        for position, (move, label, token, inside) in enumerate(cues):
            parts = {"move": move, "position": position, "label": label, "inside": inside}
            row = sum(
                self.decoder[f"decoder.{n}.weight"][i] for n, i in parts.items() if i is not None
            )
            rows.append(row if token is None else row + self._linear("token", states[token]))
        x = self._norm("in_norm", torch.stack(rows))
        x = self._norm(
            "attention_norm", x + self._linear("attention_out", self._attend("", x, x, True))
        )
        x = self._norm(
            "text_norm", x + self._linear("text_out", self._attend("text_", x, states, False))
        )
        x = self._norm("out_norm", x + self._linear("down", F.gelu(self._linear("up", x))))
        point = self._linear("pointer_query", x) @ self._linear("pointer_key", states).T
        return torch.cat(
            [self._linear("open", x), self._linear("close", x), point / x.shape[1] ** 0.5], 1
        )

    def loss(self, text, tree):
        """Minus the log of the tree's probability."""
        encoded = self.tokenizer(text, return_tensors="pt")
        states = self.encoder(**encoded).last_hidden_state[0]
        close = len(self.labels)
        intents = [i for i, label in enumerate(self.labels) if label.startswith("IN:")]
        slots = [i for i in range(close) if i not in intents]
        cues, steps, stack, free = [(START, None, 0, None)], [], [], 1

        def pointers(first):
            return [close + 1 + token for token in range(first, len(states) - 1)]

        def choices():
            if len(stack) % 2:
                return [close, *slots]
            if cues[-1][0] == OPENED:
                return intents + pointers(free)
            return intents + [close] * bool(stack)

        words = tree.split()
        while words:
            if words[0].startswith("["):
                label = self.labels.index(words.pop(0)[1:])
                steps.append((choices(), label))
                stack.append(label)
                cues.append((OPENED, label, None, label))
            elif words[0] == "]":
                words.pop(0)
                steps.append((choices(), close))
                cues.append((CLOSED, stack.pop(), None, stack[-1] if stack else None))
            else:
                quoted = " ".join(words[: words.index("]")])
                del words[: words.index("]") + 1]
                start = (f" {text} ").rindex(f" {quoted} ")
                first, last = map(encoded.char_to_token, (start, start + len(quoted) - 1))
                steps += [(choices(), close + 1 + first), (pointers(first), close + 1 + last)]
                cues.append((FIRST_WORD, None, first, stack[-1]))
                cues.append((LAST_WORD, stack.pop(), last, stack[-1]))
                free = last + 1
        logits = self._logits(cues[:-1], states)
        return sum(
            row[allowed].logsumexp(0) - row[taken]
            for row, (allowed, taken) in zip(logits, steps, strict=True)
        )
