"""Methods, Fisher blends, soups and self-training, through the real programs."""

import json

import pytest
import torch
from programs import api
from safetensors.torch import load_file
from support.server import wait_for
from support.tiny_models import tiny_encoder
from support.world import ADDED_LABEL, make_rows, read_rows, write_rows


def update(server, world, *flags, train=None):
    rows = ["--train", train or world.new_train, "--dev", world.new_dev]
    return server.json("update", "m", *rows, "--epochs", 2, *flags)


def candidate_of(server, made):
    return server.json("checkpoints", "show", "m", made["new_checkpoint"])


def weights_of(server, folder, *which):
    server.json("export", "m", folder, *which)
    return load_file(folder / "model.safetensors")


def answers(server, world, *which, model="m"):
    return server.json("predict", model, "--file", world.test, "--top-k", 3, *which)["predictions"]


def test_the_default_trains_on_rows_as_they_are(world, pending):
    for recipe in (candidate_of(pending, world.u1)["recipe"], world.v1["recipe"]):
        assert (recipe["method"], recipe["soup"]) == ("finetune", 1)


def test_each_method_makes_its_own_candidate_and_records_its_recipe(world, pending):
    strengths = {"prior-wd": 30, "mixout": 0.3, "ewc": 0.02, "distill": 0.2}
    digests = set()
    for method in ["varied", "finetune", "bitfit", "ia3", *strengths]:
        strength = ["--strength", strengths[method]] if method in strengths else []
        made = update(pending, world, "--method", method, *strength)
        candidate = candidate_of(pending, made)
        assert candidate["recipe"]["method"] == method
        assert candidate["recipe"].get("strength") == strengths.get(method)
        assert candidate["training_seconds"] > 0
        assert made["blend"] == "BLEND_KIND_GUARDED"
        assert ADDED_LABEL in candidate["labels"]
        digests.add(candidate["digest"])
    assert len(digests) == 8


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--method", "sgd"], "bitfit, ia3 or retrain"),
        (["--method", "bitfit", "--strength", 1], "bitfit has no strength"),
        (["--method", "mixout", "--strength", 1], "from 0 to 0.999, not 1"),
        (["--method", "retrain"], "name it with --base"),
        (["--base", "owner/name"], "only the method retrain takes a base"),
        (["--self-training-epochs", 2], "need unlabelled rows"),
        (["--kept-traffic"], "keep"),
    ],
)
def test_a_recipe_that_cannot_be_followed_starts_no_job(world, pending, flags, words):
    before = pending.json("jobs", "list")
    assert words in pending.error("update", "m", "--train", world.new_train, *flags)
    assert pending.json("jobs", "list") == before


def test_retrain_is_a_first_checkpoint_on_all_the_rows(world, pending, tmp_path):
    known = [row for row in read_rows(world.more_train) if row["label"] != ADDED_LABEL]
    more = ["--train", write_rows(tmp_path / "more.jsonl", known), "--dev", world.old_dev]
    made = pending.json("update", "m", *more, "--method", "retrain", "--base", world.encoder)
    rows = ["--train", made["train_dataset"], "--dev", made["dev_dataset"]]
    first = pending.json("train", "other", "--base", world.encoder, *rows)
    assert candidate_of(pending, made)["digest"] == first["digest"]

    wider = tiny_encoder(tmp_path / "wider", hidden_size=48)
    refusal = pending.error("update", "m", *more, "--method", "retrain", "--base", wider)
    assert "hidden size" in refusal
    refusal = pending.error("train", "third", "--base", world.encoder, *rows, "--method", "ewc")
    assert "a method for updates" in refusal


def test_a_soup_is_the_mean_of_runs_with_rising_seeds(world, pending, tmp_path):
    known = [row for row in read_rows(world.more_train) if row["label"] != ADDED_LABEL]
    more = ["--train", write_rows(tmp_path / "more.jsonl", known), "--dev", world.old_dev]

    def trained(name, *flags):
        made = pending.json("update", "m", *more, "--epochs", 1, *flags)
        return weights_of(pending, tmp_path / name, "--checkpoint", made["new_checkpoint"])

    runs = [trained(f"seed{seed}", "--seed", seed, "--soup", 1) for seed in (7, 8, 9)]
    mean = {name: sum(run[name] for run in runs) / 3 for name in runs[0]}
    torch.testing.assert_close(trained("soup", "--seed", 7, "--soup", 3), mean, rtol=0, atol=1e-6)
    assert not torch.equal(runs[0]["classifier.weight"], runs[1]["classifier.weight"])


def test_a_fisher_blend_follows_the_paper_s_formula_wherever_it_goes(world, pending, tmp_path):
    made = pending.json("pair", "m", "v1", "v2", "--blend", "fisher")
    assert made["blend"] == "BLEND_KIND_FISHER"
    pending.json("updates", "export", "m", tmp_path / "bundle", "--update", made["id"])
    fisher = load_file(tmp_path / "bundle/importance.safetensors")
    assert torch.cat([f.flatten() for f in fisher.values()]).mean() == pytest.approx(1, abs=1e-4)
    old, new = (load_file(tmp_path / f"bundle/{side}/model.safetensors") for side in ("old", "new"))

    release = pending.json("release", "m", "--update", made["id"], "--alpha", 0.3)
    blend = weights_of(pending, tmp_path / "blend")
    names = {
        "layer.1.up.weight": "bert.encoder.layer.1.intermediate.dense.weight",
        "embeddings.word": "bert.embeddings.word_embeddings.weight",
        "head.out.weight": "classifier.weight",
    }
    for name, saved in names.items():
        held, rows = 0.3 * fisher[name], len(old[saved])
        expected = (held * old[saved] + 0.7 * new[saved][:rows]) / (held + 0.7)
        torch.testing.assert_close(blend[saved][:rows], expected, rtol=0, atol=1e-6)
    assert torch.equal(blend["classifier.weight"][-1], new["classifier.weight"][-1])

    live = answers(pending, world)
    plain = pending.json("release", "m", "--update", "u1", "--alpha", 0.3, "--allow", "stale")
    assert plain["weights_id"] != release["weights_id"]
    assert answers(pending, world) != live
    pending.json("rollback", "m")
    pending.stop()
    pending.start()
    assert answers(pending, world) == live
    assert answers(pending, world, "--alpha", 1) == answers(pending, world, "--checkpoint", "v1")
    assert answers(pending, world, "--alpha", 0) == answers(pending, world, "--checkpoint", "v2")
    (point,) = pending.json("sweep", "m", "--data", made["dev_dataset"], "--alphas", 0.3)["points"]
    assert point == made["points"][6] != world.u1["points"][6]

    copy = pending.json("updates", "import", "copy", tmp_path / "bundle")
    assert copy["blend"] == "BLEND_KIND_FISHER"
    assert answers(pending, world, "--update", "u1", "--alpha", 0.3, model="copy") == live
    following = update(pending, world, train=world.more_train)
    assert answers(pending, world, "--update", following["id"], "--alpha", 1) == live

    manifest = json.loads((tmp_path / "bundle/update.json").read_text())
    del manifest["files"]["importance.safetensors"]
    (tmp_path / "bundle/update.json").write_text(json.dumps(manifest))
    (tmp_path / "bundle/importance.safetensors").unlink()
    assert "importance.safetensors" in pending.error("updates", "import", "x", tmp_path / "bundle")


def test_self_training_reads_no_labels_and_no_dev_text(world, pending, tmp_path):
    rows = make_rows(300, 11)
    texts = tmp_path / "requests.txt"
    texts.write_text("".join(row["text"] + "\n" for row in rows))
    made = update(pending, world, "--unlabelled", texts)
    taught = candidate_of(pending, made)
    assert (taught["unlabelled_rows"], taught["recipe"]["self_training_epochs"]) == (300, 2)
    assert taught["digest"] != candidate_of(pending, update(pending, world))["digest"]

    mislabelled = write_rows(tmp_path / "rows.jsonl", [row | {"label": "x"} for row in rows[::-1]])
    again = update(pending, world, "--unlabelled", mislabelled, "--unlabelled", world.new_dev)
    assert candidate_of(pending, again)["digest"] == taught["digest"]
    assert any("150 unlabelled texts" in warning for warning in again["warnings"])

    pending.json("models", "set", "m", "--keep-texts", 1000)
    pending.json("predict", "m", "--file", texts)
    wait_for(lambda: pending.run("datasets", "add", "m", "--from", "traffic").returncode == 0)
    kept = update(pending, world, "--kept-traffic")
    assert candidate_of(pending, kept)["digest"] == taught["digest"]


def test_a_self_trained_fisher_soup_survives_kills_unchanged(world, start):
    flags = ["--train", world.new_train, "--dev", world.new_dev, "--epochs", 12, "--soup", 2]
    flags += ["--method", "ewc", "--blend", "fisher", "--unlabelled", world.more_train]
    calm = start()
    expected = calm.json("update", "m", *flags)
    api()  # It is generated before the job runs.
    server = start("--save-every", 0)
    job = server.json("update", "m", *flags, "--detach")["id"]

    def reached(stage):
        # Starting the CLI can take longer than a whole stage.
        state = server.stub("JobService").GetJob(api().GetJobRequest(id=job))
        return state.done or state.progress.stage == stage

    for stage in ("training", "self-training"):
        wait_for(lambda stage=stage: reached(stage))
        server.kill()
        server.start()
    resumed = server.json("jobs", "watch", job)
    assert server.json("jobs", "show", job)["attempt"] > 1
    assert resumed["points"] == expected["points"]
    assert candidate_of(server, resumed)["digest"] == candidate_of(calm, expected)["digest"]
