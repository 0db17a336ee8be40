"""Rewords the server's advice, which names fields of the API, for a caller of this package."""

import re
from collections.abc import Mapping

# The keys are an error's reason and its case. Advice that is not listed suits Python as it is.
ADVICE = {
    ("GATE", "NO_DEV_ROWS"): "give some with pair({model}, 'live', {checkpoint}, dev=rows)",
    ("STALE", ""): "Without retraining, call pair({model}, 'live', {checkpoint}, dev={dataset})"
    " and release the result; or pass allow='stale'",
    ("PINS", ""): "choose another alpha, delete the pin, or pass allow='pins'",
    ("PINS", "NO_ALPHA_HOLDS_ALL"): "Hold one with fix(), or for a parser with"
    " pins.add(override=True), and try again",
    ("BARRIER", ""): "choose an alpha outside it, or pass allow='barrier'",
    ("UNCONFIRMED", ""): "If that is meant, release with confirm={labels}; if not, correct the new"
    " rows, or update with conflicts='mix'",
    ("NO_MODELS", ""): "make one with train() or import_()",
    ("UNKNOWN_ID", ""): "see {kind}s.list()",
    ("UNKNOWN_ID", "IN_MODEL"): "see {kind}s.list({model})",
    ("UNKNOWN_RELEASE", ""): "see history({model})",
    ("ETAG_MISMATCH", ""): "see history({model}), then try again",
    ("MODEL_IN_USE", ""): "wait, or call jobs.cancel({job})",
    ("CHECKPOINT_HAS_NO_ALPHA", ""): "update() and pair() make an update, which has one once it is"
    " released or named with update=",
    ("NO_PENDING_UPDATE", ""): "make one with update(), or name one with update=",
    ("NO_LIVE_UPDATE", ""): "release an update first, or step back with rollback()",
    ("NO_EARLIER_RELEASE", ""): "name any release of history({model}) with to=",
    ("NO_PINS", ""): "add one with pins.add({model}, text, label=label)",
    ("NO_FEEDBACK", ""): "send some with feedback()",
    ("NO_KEPT_TEXTS", ""): "turn that on with models.set({model}, keep_texts=10000)",
    ("NO_UPDATES", ""): "make some with update()",
    ("OLD_SIDES_DIFFER", ""): "without retraining, call pair({model}, {old_checkpoint},"
    " {new_checkpoint}) and compare the result in place of {update}",
    (
        "NOT_FIXABLE",
        "",
    ): "force its answer with pins.add({model}, text, label=label, override=True)",
    ("NEEDS_TEXT_PAIR", ""): "give rows with the columns 'text' and 'text_pair'",
    ("NO_TRAIN_ROWS", ""): "Give rows that it never saw as dev, and either replace=True, if train"
    " is the whole set, or only=True, to train on the new rows alone",
    ("NUMBERED_LABELS", ""): "put the names in the rows, or give them with"
    " noflip.Rows(data, label_names=names)",
    ("FORMER_LABELS", ""): "for rows with the earlier names, give the same rename and retire again,"
    " or to bring them back, pass affected or conflicts",
    ("SUGGESTED_LABELS", ""): "export the rows and send them once a person has checked them, or"
    " declare the change with affected=",
    ("NOT_AN_EXPORT", ""): "updates.export() writes one that has",
}


def unconfirmed_labels(metadata: Mapping[str, str]) -> list[str]:
    return [label for key, label in sorted(metadata.items()) if re.fullmatch(r"label_\d+", key)]


def reworded(message: str, reason: str, metadata: Mapping[str, str]) -> str:
    theirs, ours = metadata.get("advice"), ADVICE.get((reason, metadata.get("case", "")))
    if not theirs or not ours or not message.endswith(theirs):
        return message
    values = {key: value if key == "kind" else repr(value) for key, value in metadata.items()}
    try:
        advice = ours.format_map(values | {"labels": unconfirmed_labels(metadata)})
    except KeyError:  # Another version of the server may name other things.
        return message
    return message.removesuffix(theirs) + advice
