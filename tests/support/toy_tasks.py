"""Made-up rows for a multi-label model, a tagger and a classifier of pairs."""

import random

_FILLER = "a about and can for get help i is it me my need please the this to want you"
FILLER = _FILLER.split()
TOPICS = {"alarm": "wake", "music": "song", "news": "news", "refund": "money"}
SLOTS = {"DAY": ["today", "tomorrow", "next day"], "THING": ["card", "lost bill", "email"]}
ADDED_SLOT = {"TIME": ["seven", "seven am"]}


def _mixed(rng, phrases):
    pieces = [*phrases, *((word, None) for word in rng.sample(FILLER, 4))]
    rng.shuffle(pieces)
    return pieces


def listed_rows(count, seed, labels=("alarm", "music", "news")):
    rng, rows = random.Random(seed), []
    for _ in range(count):
        own = sorted(label for label in labels if rng.random() < 0.4)
        pieces = _mixed(rng, [(TOPICS[label], None) for label in own])
        rows.append({"text": " ".join(words for words, _ in pieces), "labels": own})
    return rows


def tagged_rows(count, seed, slots=SLOTS):
    rng, rows = random.Random(seed), []
    for _ in range(count):
        own = [(rng.choice(values), slot) for slot, values in slots.items() if rng.random() < 0.7]
        text, entities = "", []
        for words, slot in _mixed(rng, own):
            entities += [[len(text), len(text) + len(words), slot]] * bool(slot)
            text += words + " "
        rows.append({"text": text.strip(), "entities": entities})
    return rows


def paired_rows(count, seed):
    """The label says which of the two texts has the word "money"."""
    rng, rows = random.Random(seed), []
    for _ in range(count):
        label = rng.choice(["first", "second"])
        first, second = (
            " ".join(words for words, _ in _mixed(rng, [("money", None)] * (side == label)))
            for side in ("first", "second")
        )
        rows.append({"text": first, "text_pair": second, "label": label})
    return rows


def with_mistakes(rows, key, seed, share=0.25):
    """Some rows lose a label or an entity, so that a model trained on them is unsure."""
    rng = random.Random(seed)
    return [row | {key: [part for part in row[key] if rng.random() > share]} for row in rows]
