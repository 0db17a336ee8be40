"""Guarded updates, which keep an earlier answer unless the new model is sure of another."""

import hashlib
import json
import math

import pytest
from support.tiny_models import tiny_encoder
from support.world import ADDED_LABEL, OLD_LABELS, make_rows, plain_blends, read_rows, write_rows

pytestmark = plain_blends  # So u1 is the plain blend of v1 and v2.


def answers(server, file, *which, model="m"):
    return server.json("predict", model, "--file", file, "--top-k", 9, *which)["predictions"]


def scored(predictions):
    return [(prediction["label"], prediction["score"]) for prediction in predictions]


def update(server, folder, seed, *flags):
    rows = write_rows(folder / f"rows-{seed}.jsonl", make_rows(60, seed))
    return server.json("update", "m", "--train", rows, "--epochs", 2, "--seed", seed, *flags)


@pytest.fixture
def guarded(world, pending):
    """A server on which "m" serves the guarded update u2, of v1 and v2, at alpha 0.7."""
    pending.json("models", "set", "m", "--blend", "guarded")
    pending.json("pair", "m", "v1", "v2")
    pending.json("release", "m", "--alpha", 0.7)
    return pending


def test_a_new_classifier_is_guarded_until_its_setting_says_otherwise(world, start):
    server = start(empty=True)
    server.json("train", "m", "--base", world.encoder, "--train", world.old_train)
    rows = ["--train", world.new_train, "--epochs", 1]
    assert server.json("update", "m", *rows)["blend"] == "BLEND_KIND_GUARDED"
    assert server.json("update", "m", *rows, "--blend", "plain")["blend"] == "BLEND_KIND_PLAIN"
    assert server.json("models", "set", "m", "--blend", "plain")["blend"] == "BLEND_KIND_PLAIN"
    assert "guard" not in server.json("update", "m", *rows)


def test_each_answer_is_the_plain_blends_with_a_bonus_for_olds(world, guarded):
    guard = guarded.json("updates", "show", "m", "u2")["guard"]
    bonus = guard["bonus_scale"] * 0.7 / 0.3
    old = answers(guarded, world.test, "--checkpoint", "v1")
    plain = answers(guarded, world.test, "--update", "u1", "--alpha", 0.7 * guard["weight_share"])
    served = answers(guarded, world.test)
    for before, blend, now in zip(old, plain, served, strict=True):
        logits = {top["label"]: math.log(top["score"]) for top in blend["top"]}
        logits[before["label"]] += bonus * (blend["label"] != ADDED_LABEL)
        assert now["label"] == max(logits, key=logits.get) == now["top"][0]["label"]
        assert now["guarded"] == (now["label"] != blend["label"])
        assert now["guarded"] or now["top"] == blend["top"]
        assert sum(top["score"] for top in now["top"]) == pytest.approx(1, abs=1e-5)

    ran = sum(now["earlier_models"] for now in served)
    assert 0 < sum(now["guarded"] for now in served) < ran < len(served) / 2
    assert guarded.metric("noflip_guard_texts_total", depth=1) == ran
    assert guarded.metric("noflip_guarded_answers_total") == sum(n["guarded"] for n in served)


def test_a_chain_looks_back_five_and_counts_flips_against_what_was_served(world, guarded, tmp_path):
    truths = [row["label"] for row in read_rows(world.test)]
    guarded.json("models", "set", "m", "--keep", 2)
    for seed in range(2, 8):
        before = answers(guarded, world.test)
        made = update(guarded, tmp_path, 100 + seed)
        assert scored(answers(guarded, world.test, "--update", made["id"], "--alpha", 1)) == scored(
            before
        )
        guarded.json("release", "m", "--alpha", 0.7)
        model = guarded.json("models", "show", "m")
        assert model["guard_models"] == min(seed, 5)
        after = answers(guarded, world.test)
        pairs = zip(truths, before, after, strict=True)
        flips = sum(old["label"] == truth != new["label"] for truth, old, new in pairs)
        assert guarded.json("evaluate", "m", "--data", world.test)["negative_flips"] == flips

    assert max(answer["earlier_models"] for answer in after) == 5
    size = int(guarded.json("checkpoints", "show", "m", "v2")["size_bytes"])
    assert 5 * size < int(model["guard_bytes"]) < 11 * size
    assert "5 earlier models" in guarded.run("status", "m").stdout
    oldest = made["earlier_models"][-1]["checkpoint"]
    assert made["id"] in guarded.error("checkpoints", "delete", "m", oldest)
    guarded.stop()
    guarded.start()
    assert answers(guarded, world.test) == after


def test_a_plain_update_of_a_guarded_release_starts_from_its_answers(world, guarded, tmp_path):
    before = scored(answers(guarded, world.test))
    made = update(guarded, tmp_path, 20, "--blend", "plain")
    guarded.json("release", "m", "--alpha", 0.5)
    assert not any(answer["earlier_models"] for answer in answers(guarded, world.test))
    assert scored(answers(guarded, world.test, "--update", made["id"], "--alpha", 1)) == before


def test_renames_and_merges_change_no_answer_but_its_name(world, guarded):
    expected = answers(guarded, world.test)
    assert any(answer["guarded"] and answer["label"] == "email" for answer in expected)
    expected = [answer["label"] for answer in expected]
    for old, new in [("email", "mail"), (ADDED_LABEL, "billing"), ("mail", "alarm")]:
        guarded.json("update", "m", "--rename", f"{old}={new}")
        guarded.json("release", "m")
        expected = [new if label == old else label for label in expected]
        assert [answer["label"] for answer in answers(guarded, world.test)] == expected
        assert guarded.json("models", "show", "m")["guard_models"] == 2


def test_the_guard_keeps_answers_above_the_minimum_score(world, pending):
    pending.json("models", "set", "m", "--min-score", 0.6)
    plain, guarded = (
        pending.json("pair", "m", "v1", "v2", "--blend", blend)["points"][12]
        for blend in ("plain", "guarded")
    )
    assert guarded["negative_flips"] < plain["negative_flips"]


def test_ensembles_are_compared_with_what_was_served(world, guarded, tmp_path):
    update(guarded, tmp_path, 50)
    compared = guarded.json("compare", "m", "--data", world.test)
    lines = compared["entries"] + compared["ensembles"]
    assert len({line["points"][0]["old_correct"] for line in lines}) == 1


def test_a_lost_earlier_model_is_named_with_the_way_out(world, guarded, tmp_path):
    guarded.json("export", "m", tmp_path / "v1", "--checkpoint", "v1")
    digest = hashlib.sha256((tmp_path / "v1" / "model.safetensors").read_bytes()).hexdigest()
    update(guarded, tmp_path, 60)
    guarded.json("release", "m", "--alpha", 0.5)
    guarded.stop()
    (guarded.data / "blobs" / digest).unlink()
    guarded.start()
    assert "retune to alpha 0" in guarded.error("predict", "m", "wake me")
    guarded.json("retune", "m", "--alpha", 0)
    assert answers(guarded, world.test)
    problems = guarded.json("models", "show", "m")["problems"]
    assert [problem["kind"] for problem in problems] == ["KIND_ROLLBACK_WEIGHTS"]


def test_another_encoder_gets_the_dial(world, guarded, tmp_path):
    base = tiny_encoder(tmp_path / "other", "roberta", hidden_size=48)
    made = guarded.json("train", "m", "--base", base, "--train", world.new_train)["id"]
    assert "cannot be blended" in guarded.error("pair", "m", "live", made, "--blend", "plain")
    before = scored(answers(guarded, world.test))
    paired = guarded.json("pair", "m", "live", made, "--dev", world.new_dev)
    assert paired["guard"]["weight_share"] == 0
    flips = [point["negative_flips"] for point in paired["points"]]
    assert flips == sorted(flips, reverse=True) and flips[0] > flips[15]

    guarded.json("release", "m", "--alpha", 0.6)
    assert guarded.json("models", "show", "m")["family"] == "roberta"
    assert scored(answers(guarded, world.test, "--alpha", 1)) == before
    assert update(guarded, tmp_path, 30)["guard"]["weight_share"] > 0


def test_an_export_needs_leave_to_drop_the_guard_and_shows_the_cost(world, guarded, tmp_path):
    assert "--without-guard" in guarded.error("export", "m", tmp_path / "out")
    assert not (tmp_path / "out").exists()
    dev = guarded.json("export", "m", tmp_path / "out", "--without-guard")["dev"]
    made = guarded.json("updates", "show", "m", "u2")
    guarded.json("datasets", "export", made["dev_dataset"], tmp_path / "dev.jsonl")
    guarded.json("import", "alone", tmp_path / "out")
    rows = zip(
        read_rows(tmp_path / "dev.jsonl"),
        answers(guarded, tmp_path / "dev.jsonl", "--checkpoint", "v1"),
        answers(guarded, tmp_path / "dev.jsonl", model="alone"),
        strict=True,
    )
    flips = sum(old["label"] == row["label"] != new["label"] for row, old, new in rows)
    assert dev["negative_flips"] == flips >= made["points"][14]["negative_flips"]
    guarded.json("export", "m", tmp_path / "new", "--alpha", 0)


def test_an_exported_update_brings_its_earlier_models(world, guarded, start, tmp_path):
    guarded.json("updates", "export", "m", tmp_path / "first", "--update", "u2")
    update(guarded, tmp_path, 40)
    guarded.json("release", "m", "--alpha", 0.6)
    guarded.json("updates", "export", "m", tmp_path / "second")
    for bundles in (["first", "second"], ["second"]):
        other = start(empty=True)
        for bundle in bundles:
            other.json("updates", "import", "m", tmp_path / bundle)
            # A new model starts with the old side's weights alone, without the models behind them.
            other.json("release", "m", *["--allow", "stale"] * (bundles == ["second"]))
        assert answers(other, world.test) == answers(guarded, world.test)

    manifest = json.loads((tmp_path / "second" / "update.json").read_text())
    assert manifest["format_version"] == 2
    manifest["update"]["earlier_models"][0]["bonus"] = -1
    (tmp_path / "second" / "update.json").write_text(json.dumps(manifest))
    assert "a guard that no export has" in other.error(
        "updates", "import", "m", tmp_path / "second"
    )


def test_a_label_that_splits_gives_its_texts_up(world, start, tmp_path):
    def split(row):
        moves = row["label"] == "music" and {"stop", "turn"} & set(row["text"].split())
        return row | {"label": "control"} if moves else row

    server = start(empty=True)
    server.json("train", "m", "--base", world.encoder, "--train", world.old_train)
    rows = write_rows(tmp_path / "new.jsonl", map(split, make_rows(300, 9, OLD_LABELS)))
    made = server.json("update", "m", "--train", rows, "--affected", "music")
    served = answers(server, world.test, "--update", made["id"], "--alpha", 0.9)
    kept = {answer["label"] for answer in served if answer["guarded"]}
    assert kept and "music" not in kept
    assert "control" in {answer["label"] for answer in served}
