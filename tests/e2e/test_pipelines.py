"""Jobs, gates, and moving and deleting what they make."""

import json
import subprocess

import pytest
from programs import BIN
from support.server import wait_for
from support.world import plain_blends, read_rows, write_rows

LONG = ["--epochs", 150]


def job(server, id):
    return server.json("jobs", "show", id)


def await_training(server, id, fraction):
    def reached():
        now = job(server, id)
        assert not now["done"], now
        progress = now.get("progress", {})
        return progress.get("stage") == "training" and progress["fraction"] > fraction

    wait_for(reached)


def test_a_retry_starts_no_second_job_and_makes_no_second_release(world, pending):
    words = ["update", "m", "--train", world.more_train, "--request-id", "build-1", "--detach"]
    first = pending.json(*words)
    pending.json("jobs", "watch", first["id"])
    pending.stop()
    pending.start()
    assert pending.json(*words)["id"] == first["id"]
    assert len(pending.json("jobs", "list")["jobs"]) == 3
    assert "different request" in pending.error(*words, "--seed", 9)

    pending.json("release", "m", "--alpha", 0.2)
    assert [pending.json("rollback", "m", "--request-id", "undo")["id"] for _ in "12"] == ["r3"] * 2


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_training_resumes_after_a_restart_to_the_same_checkpoint(world, start, end):
    server = start("--save-every", 0 if end == "kill" else 1000)
    words = ["update", "m", "--train", world.more_train, *LONG]
    id = server.json(*words, "--detach")["id"]
    watch = [BIN / "noflip", "--server", server.address, "--json", "jobs", "watch", id]
    with subprocess.Popen(watch, stdout=subprocess.PIPE) as watcher:
        await_training(server, id, 0.02)
        getattr(server, end)()
        server.start()
        resumed = json.loads(watcher.communicate()[0])
    assert job(server, id)["attempt"] == 2
    assert job(server, id)["resumed_step"] > 0
    digests = {
        server.json("checkpoints", "show", "m", update["new_checkpoint"])["digest"]
        for update in (resumed, server.json(*words))
    }
    assert len(digests) == 1


def test_cancelling_stops_a_job_and_leaves_nothing(world, pending):
    blobs = set((pending.data / "blobs").iterdir())
    words = ["update", "m", "--train", world.more_train, "--epochs", 1000, "--soup", 64, "--detach"]
    running, queued = (pending.json(*words)["id"] for _ in "12")
    wait_for(lambda: job(pending, running).get("progress", {}).get("seconds_left"))
    assert pending.metric("noflip_jobs", kind="update", state="queued") == 1
    assert pending.json("evaluate", "m", "--data", world.test)["rows"] == 600  # The other lane.
    assert "needs it" in pending.error("models", "delete", "m")
    for id in (queued, running):
        assert pending.json("jobs", "cancel", id)["state"] == "STATE_CANCELLED"
    assert "cancelled" in pending.error("jobs", "watch", running)
    wait_for(lambda: set((pending.data / "blobs").iterdir()) == blobs)
    assert pending.metric("noflip_jobs_finished_total", state="cancelled") == 2
    assert [update["id"] for update in pending.json("updates", "list", "m")["updates"]] == ["u1"]


def test_gates_compare_the_rate_or_its_bound(world, pending):
    evaluate = ["evaluate", "m", "--data", world.test, "--alpha", 0]
    rate = pending.json(*evaluate)["negative_flip_rate"]
    assert pending.json(*evaluate, "--max-nfr", rate)["gate"]["passed"]
    bounded = pending.json(*evaluate, "--max-nfr", rate, "--confidence", 0.95, code=3)["gate"]
    assert bounded["nfr_upper_bound"] > rate and "upper bound" in bounded["reasons"][0]
    assert "accuracy is" in pending.error(*evaluate, "--min-accuracy", 1, code=3)

    assert "negative flip rate" in pending.error(
        "release", "m", "--alpha", 0, "--max-nfr", 0, code=3
    )
    pending.json("models", "set", "m", "--max-nfr", 0.0001)
    assert pending.metric("noflip_negative_flip_budget", model="m") == 0.0001
    pending.error("release", "m", "--alpha", 0.01, code=3)
    pending.error(*evaluate, code=3)
    assert pending.json("status")["models"][0]["release"] == "r1"


def test_a_flip_budget_gets_the_most_accurate_alpha_within_it(world, pending):
    budget = world.u1["points"][0]["negative_flip_rate"] / 2
    update = pending.json("pair", "m", "live", "v2", "--max-nfr", budget, "--auto-release")
    within = [
        point
        for point, own in zip(update["points"], update["live_dev_points"], strict=True)
        if max(point["negative_flip_rate"], own["negative_flip_rate"]) <= budget
    ]
    assert "NFR on live's dev" in pending.run("updates", "show", "m", update["id"]).stdout
    (chosen,) = (point for point in within if point["alpha"] == update["proposed_alpha"])
    assert chosen["accuracy"] == max(point["accuracy"] for point in within)
    assert update["released"]
    assert pending.json("status")["models"][0]["alpha"] == chosen["alpha"]


def test_evaluate_details_flips_against_any_release(world, released):
    def right(release):
        found = released.json("predict", "m", "--file", world.test, "--release", release)
        pairs = zip(read_rows(world.test), found["predictions"], strict=True)
        return {row["id"] for row, answer in pairs if row["label"] == answer["label"]}

    released.json("update", "m", "--train", world.more_train)
    released.json("release", "m", "--alpha", 0.2)
    evaluation = released.json("evaluate", "m", "--data", world.test, "--baseline", "r1")
    old, new = right("r1"), right("r3")
    assert {row["id"] for row in evaluation["negative_flip_rows"]} == old - new
    assert sum(label["negative_flips"] for label in evaluation["labels"]) == len(old - new)
    assert sum(pair["rows"] for pair in evaluation["flip_pairs"]) == len(old - new)
    assert evaluation["backward_trust_compatibility"] == pytest.approx(len(old & new) / len(old))
    both_wrong = 600 - len(old | new)
    assert evaluation["backward_error_compatibility"] == pytest.approx(
        both_wrong / (600 - len(new))
    )
    seen = released.json("evaluate", "m", "--data", world.more_train)
    assert any("trained on" in warning for warning in seen["warnings"])


def test_updates_go_from_staging_to_production_with_dial_and_pins(world, released, start, tmp_path):
    production = start(empty=True)
    row = read_rows(world.test)[0]
    released.json("pins", "add", "m", row["text"], "--label", row["label"])
    for name in ("first", "second"):
        released.json("updates", "export", "m", tmp_path / name)
        assert production.json("updates", "import", "live", tmp_path / name)["base_release"]
        production.json("release", "live")
        ours = released.json("predict", "m", "--file", world.test)
        theirs = production.json("predict", "live", "--file", world.test)
        assert (theirs["alpha"], theirs["predictions"]) == (ours["alpha"], ours["predictions"])
        released.json("update", "m", "--train", world.more_train, "--epochs", 2)
        released.json("release", "m", "--alpha", 0.43, "--allow", "pins")
    assert [pin["text"] for pin in production.json("pins", "list", "live")["pins"]] == [row["text"]]
    assert (
        production.json("update", "live", "--train", world.more_train, "--epochs", 1)["added_rows"]
        == 0
    )

    weights = tmp_path / "first" / "new" / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"1234")
    assert "has changed" in production.error("updates", "import", "other", tmp_path / "first")
    assert len(production.json("status")["models"]) == 1


def test_deleting_reclaims_disk_but_spares_what_a_release_needs(world, released):
    def size():
        return sum(blob.stat().st_size for blob in (released.data / "blobs").iterdir())

    before = size()
    released.json("update", "m", "--train", world.more_train, "--epochs", 1)
    assert size() > before + 1.6 * int(world.v1["size_bytes"])
    for words in [("updates", "m", "u1"), ("checkpoints", "m", "v1"), ("datasets", "d1")]:
        assert "needed by" in released.error(words[0], "delete", *words[1:])
    released.json("updates", "delete", "m", "u2")
    assert size() == before
    released.json("models", "delete", "m", "--purge")
    assert size() == 0
    assert "no model" in released.error("predict", "m", "hi")
    assert released.metric("noflip_predictions_total") is None


@plain_blends
def test_retention_keeps_the_last_releases_and_retunes_do_not_count(world, start, tmp_path):
    server = start()
    server.json("models", "set", "m", "--keep", 2)
    server.json("release", "m", "--alpha", 0.3)
    for alpha in (0.4, 0.5, 0.6):
        server.json("retune", "m", "--alpha", alpha)
    assert server.json("predict", "m", "hi", "--release", "r1")["release"] == "r1"
    for number in range(2):
        rows = write_rows(tmp_path / "rows.jsonl", read_rows(world.more_train)[number::2])
        server.json("update", "m", "--train", rows, "--epochs", 1)
        server.json("release", "m", "--alpha", 0.5)
    assert "no longer kept" in server.error("rollback", "m", "--to", "r2")
    kept = [
        c["id"] for c in server.json("checkpoints", "list", "m")["checkpoints"] if not c["pruned"]
    ]
    assert kept == ["v6", "v5", "v4", "v3"]
    assert server.json("rollback", "m")["restores"] == "r6"
    assert len(server.json("history", "m")["releases"]) == 8
