"""Train, update, blend and serve."""

import csv
import shutil

import pytest
from support.tiny_models import FAMILIES, tiny_classifier, tiny_encoder
from support.world import ADDED_LABEL, OLD_LABELS, make_rows, read_rows, write_rows


def answers(server, file, *which, model="m"):
    reply = server.json("predict", model, "--file", file, "--top-k", 3, *which)
    return reply["predictions"]


def test_first_checkpoint_goes_live_and_an_update_does_not(world, pending):
    assert (world.v1["id"], world.v1["release"], world.u1["id"]) == ("v1", "r1", "u1")
    assert world.v1["dev"]["accuracy"] > 0.6
    assert not world.u1["released"]
    (model,) = pending.json("status")["models"]
    assert (model["release"], model["pending_update"]) == ("r1", "u1")
    assert answers(pending, world.test) == answers(pending, world.test, "--checkpoint", "v1")


def test_alpha_one_answers_exactly_as_old_and_zero_as_new(world, released):
    old = answers(released, world.test, "--checkpoint", "v1")
    new = answers(released, world.test, "--checkpoint", "v2")
    assert answers(released, world.test, "--alpha", 1) == old
    assert answers(released, world.test, "--alpha", 0) == new
    assert ADDED_LABEL in {answer["label"] for answer in new}
    assert ADDED_LABEL not in {top["label"] for answer in old for top in answer["top"]}


def test_sweep_counts_what_predict_answers(world, pending):
    truths = [row["label"] for row in read_rows(world.test)]

    def right(*which):
        found = answers(pending, world.test, *which)
        return [answer["label"] == truth for answer, truth in zip(found, truths, strict=True)]

    old = right()
    sweep = pending.json("sweep", "m", "--data", world.test, "--alphas", "0.37,0")
    assert [point["alpha"] for point in sweep["points"]] == [0, 0.37]
    for point in sweep["points"]:
        pairs = list(zip(old, right("--update", "u1", "--alpha", point["alpha"]), strict=True))
        assert point["negative_flips"] == pairs.count((True, False)) > 0
        assert point["positive_flips"] == pairs.count((False, True)) > 0
        assert point["negative_flip_rate"] == pytest.approx(point["negative_flips"] / len(truths))
        assert point["old_accuracy"] == pytest.approx(sum(old) / len(truths))


def test_release_takes_the_proposed_alpha(world, pending):
    release = pending.json("release", "m")
    assert (release["id"], release["alpha"]) == ("r2", world.u1["proposed_alpha"])
    reply = pending.json("predict", "m", "wake me at seven", "--alpha", 0.123)
    assert (reply["release"], reply["alpha"]) == ("r2", 0.123)
    assert pending.json("release", "m")["id"] == "r2"


def test_second_update_starts_from_the_live_blend(world, released):
    live = answers(released, world.test)
    update = released.json("update", "m", "--train", world.more_train)
    assert update["base_release"] == "r2"
    assert answers(released, world.test, "--update", "u2", "--alpha", 1) == live
    assert update["train_rows"] == world.u1["train_rows"] + update["added_rows"]
    candidate = released.json("checkpoints", "show", "m", update["new_checkpoint"])
    assert candidate["parent"] == update["old_checkpoint"]


def test_new_rows_alone_and_the_whole_set_give_one_checkpoint(world, pending, tmp_path):
    whole = tmp_path / "whole.csv"
    with whole.open("w", newline="") as out:
        writer = csv.DictWriter(out, ["id", "text", "label"])
        writer.writeheader()
        writer.writerows(reversed(read_rows(world.old_train) + read_rows(world.new_train)))
    update = pending.json("update", "m", "--train", whole, "--dev", world.new_dev)
    digests = {
        c["id"]: c["digest"] for c in pending.json("checkpoints", "list", "m")["checkpoints"]
    }
    assert digests[update["new_checkpoint"]] == digests["v2"]
    assert update["points"] == world.u1["points"]


def test_rows_of_an_unreleased_update_are_named_and_can_be_added(world, pending):
    update = pending.json("update", "m", "--train", world.more_train, "--epochs", 1)
    dataset = world.u1["given_dataset"]
    assert any(f"train on the dataset {dataset}" in warning for warning in update["warnings"])
    again = pending.json(
        "update", "m", "--train", world.more_train, "--train", dataset, "--epochs", 1
    )
    assert again["train_rows"] > update["train_rows"]
    assert not any("left out" in warning for warning in again["warnings"])


def test_only_trains_on_the_given_rows_and_replace_drops_the_others(world, pending):
    def rows_of(dataset):
        return pending.json("datasets", "show", dataset)["rows"]

    given = ["--train", world.new_train, "--dev", world.new_dev, "--epochs", 1]
    only = pending.json("update", "m", *given, "--only")
    trained = pending.json("checkpoints", "show", "m", only["new_checkpoint"])["train_dataset"]
    assert (rows_of(trained), rows_of(only["train_dataset"])) == (300, 450)
    replaced = pending.json("update", "m", *given, "--replace")
    assert (rows_of(replaced["train_dataset"]), rows_of(replaced["dev_dataset"])) == (300, 150)


def test_an_update_that_is_no_better_proposes_what_is_live(world, pending, tmp_path):
    wrong = [row | {"label": "email"} for row in make_rows(200, 9)]
    update = pending.json(
        *["update", "m", "--train", write_rows(tmp_path / "wrong.jsonl", wrong), "--only"],
        *["--dev", world.old_dev, "--auto-release"],
        code=3,
    )
    assert (update["proposed_alpha"], update["improves"], update["released"]) == (1, False, False)
    assert "no better" in update["proposal"]
    assert "--alpha" in pending.error("release", "m", code=3)


@pytest.mark.parametrize("family", FAMILIES)
def test_an_exported_blend_answers_alike_in_transformers(world, start, tmp_path, family):
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    server = start(empty=True)
    base = tiny_encoder(tmp_path / "base", family)
    server.json("train", "m", "--base", base, "--train", world.old_train, "--epochs", 3)
    server.json("update", "m", "--train", world.new_train, "--epochs", 3, "--blend", "plain")
    which = ["--update", "u1", "--alpha", 0.35]
    server.json("export", "m", tmp_path / "blend", *which)
    ours = answers(server, world.new_dev, *which)

    model = AutoModelForSequenceClassification.from_pretrained(tmp_path / "blend")
    texts = [row["text"] for row in read_rows(world.new_dev)]
    batch = AutoTokenizer.from_pretrained(tmp_path / "blend")(
        texts, padding=True, return_tensors="pt"
    )
    with torch.no_grad():
        scores, indexes = model(**batch).logits.softmax(-1).max(-1)
    assert [answer["label"] for answer in ours] == [
        model.config.id2label[i] for i in indexes.tolist()
    ]
    assert [answer["score"] for answer in ours] == pytest.approx(scores.tolist(), abs=1e-4)

    server.json("import", "again", tmp_path / "blend")
    assert answers(server, world.new_dev, model="again") == ours


def test_pairs_imported_checkpoints_by_label_name(world, start, tmp_path):
    server = start(empty=True)
    server.json("import", "m", tiny_classifier(tmp_path / "a", OLD_LABELS, seed=1))
    assert "--replace" in server.error("update", "m", "--train", world.new_train)
    server.json("import", "m", tiny_classifier(tmp_path / "b", OLD_LABELS[::-1], seed=2))
    assert "--dev" in server.error("pair", "m", "v1", "v2")
    update = server.json("pair", "m", "v1", "v2", "--dev", world.new_dev)
    assert any("neither" in warning and ADDED_LABEL in warning for warning in update["warnings"])
    for alpha, checkpoint in [(1, "v1"), (0, "v2")]:
        blended = answers(server, world.test, "--update", "u1", "--alpha", alpha)
        assert blended == answers(server, world.test, "--checkpoint", checkpoint)

    server.json("import", "m", tiny_classifier(tmp_path / "c", OLD_LABELS, "roberta"))
    assert "roberta" in server.error(
        "pair", "m", "live", "v3", "--dev", world.new_dev, "--blend", "plain"
    )


def test_trains_from_the_hub_and_records_the_commit(world, start, tmp_path):
    from hub.mock_hub import Hub

    with Hub() as hub:
        commit = hub.publish("team/tiny", {f.name: f.read_bytes() for f in world.encoder.iterdir()})
        places = {"NOFLIP_CACHE": str(tmp_path / "cache"), "HF_HOME": str(tmp_path / "hf")}
        server = start(empty=True, env=places | {"HF_ENDPOINT": hub.url, "no_proxy": "127.0.0.1"})
        rows = ["--train", world.old_train, "--dev", world.old_dev]
        checkpoint = server.json("train", "m", "--base", "team/tiny", *rows, "--tag", "build=7")
        assert "team/absent" in server.error("train", "n", "--base", "team/absent", *rows)
    assert checkpoint["source"] == f"team/tiny@{commit}"
    assert checkpoint["digest"] == world.v1["digest"]
    assert checkpoint["tags"] == {"build": "7"}
    assert checkpoint["recipe"]["seed"] == 1
    assert {"noflip", "libtorch", "device", "threads"} == set(checkpoint["versions"])


def test_bad_input_gets_its_cause_and_changes_nothing(world, released, tmp_path):
    def state():
        lists = [(kind, "list", "m") for kind in ("checkpoints", "updates", "datasets", "pins")]
        found = [released.json(*words) for words in [("status",), ("history", "m"), *lists]]
        return found, sorted(blob.name for blob in (released.data / "blobs").iterdir())

    before = state()
    (tmp_path / "columns.csv").write_text("utterance,team,queue\nhi,a,b\n")
    one_label = write_rows(tmp_path / "one.jsonl", make_rows(20, 1, ["alarm"]))
    gpt = shutil.copytree(world.encoder, tmp_path / "gpt")
    (gpt / "config.json").write_text('{"model_type": "gpt2"}')
    for words, code, cause in [
        (["update", "m", "--train", tmp_path / "columns.csv"], 1, "--label-column"),
        (["update", "m", "--train", "d99"], 1, "d99"),
        (["update", "m", "--train", world.more_train, "--method", "magic"], 1, "finetune"),
        (["update", "typo", "--train", world.more_train], 1, 'no model "typo"; this server has m'),
        (["predict", "typo", "hi"], 1, 'no model "typo"'),
        (["predict", "m", "hi", "--update", "u9"], 1, 'no update "u9"'),
        (["train", "n", "--base", gpt, "--train", world.old_train], 1, "gpt2"),
        (["train", "n", "--base", world.encoder, "--train", one_label], 1, "two or more"),
        (["train", "a/b", "--base", "team/unused", "--train", world.old_train], 1, "name"),
        (["import", "n", world.encoder], 1, "not a sequence classifier"),
        (["retune", "m", "--alpha", 1.5], 2, "1.5"),
        (["pins", "add", "m", "hi", "--label", "alarn"], 1, 'nearest is "alarm"'),
    ]:
        assert cause in released.error(*words, code=code)
    assert state() == before


def test_a_checkpoint_that_learnt_nothing_says_so(world, pending):
    rates = ["--learning-rate", 1, "--head-learning-rate", 0.001]
    done = pending.run("train", "n", "--base", world.encoder, "--train", world.old_train, *rates)
    assert "to every dev row" in done.stderr
