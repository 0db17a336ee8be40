"""What is stored stays until somebody deletes it, and then it is gone."""

import os
import shutil
import stat

import pytest
from programs import api
from support.server import Server, refused, run_server, wait_for
from support.world import make_rows, plain_blends, read_rows, write_rows


def blobs(server):
    return {blob.name for blob in (server.data / "blobs").iterdir()}


def holds(server, text):
    return any(
        file.is_file() and text.encode() in file.read_bytes() for file in server.data.rglob("*")
    )


def answers(server, world, *which):
    return server.json("predict", "m", "--file", world.test, "--top-k", 2, *which)["predictions"]


def weights_of(server, checkpoint, tmp_path):
    server.json("export", "m", tmp_path / checkpoint, "--checkpoint", checkpoint)
    weights = (tmp_path / checkpoint / "model.safetensors").read_bytes()
    return next(blob for blob in (server.data / "blobs").iterdir() if blob.read_bytes() == weights)


def next_release(server, world, seed):
    rows = write_rows(server.data.with_name("rows.jsonl"), make_rows(30, seed))
    server.json("update", "m", "--train", rows, "--epochs", 1)
    return server.json("release", "m", "--alpha", 0.5, "--allow", "barrier")


def problems(server):
    found = {problem["kind"] for problem in server.json("models", "show", "m")["problems"]}
    for kind in ("live_weights", "dev_answers", "rows", "rollback_weights"):
        assert server.metric("noflip_model_problem", kind=kind) == (f"KIND_{kind.upper()}" in found)
    return found


def test_an_older_registry_costs_no_file_and_the_newer_takes_them_back(world, released, tmp_path):
    released.stop()
    registry = released.data / "registry.db"
    shutil.copy(registry, tmp_path / "older.db")
    released.start()
    earlier = blobs(released)
    next_release(released, world, 11)
    served, all_blobs = answers(released, world), blobs(released)
    released.stop()
    shutil.copy(registry, tmp_path / "newer.db")

    shutil.copy(tmp_path / "older.db", registry)
    released.start()
    set_aside = {file.name for file in (released.data / "set-aside").iterdir()}
    assert set_aside == all_blobs - earlier and set_aside
    assert all(name in released.log.read_text() for name in set_aside)
    assert released.metric("noflip_set_aside_blobs") == len(set_aside)
    assert "set-aside/ has" in run_server("verify", "--data", released.data).stderr
    released.stop()

    shutil.copy(tmp_path / "newer.db", registry)
    released.start()
    assert answers(released, world) == served and released.metric("noflip_set_aside_blobs") == 0


def test_a_copy_without_the_log_of_sqlite_costs_no_file(world, start, tmp_path):
    server = start(empty=True)
    server.json("train", "m", "--base", world.encoder, "--train", world.old_train, "--epochs", 1)
    ignore = shutil.ignore_patterns("*-wal", "*-shm", ".*")
    with Server(shutil.copytree(server.data, tmp_path / "copy", ignore=ignore)) as copy:
        kept = {file.name for file in copy.data.glob("*/*")}
    assert blobs(server) <= kept


@plain_blends
def test_retention_is_the_models_own_and_lowering_it_is_logged(world, start):
    server = start("--keep", 100)
    server.json("release", "m", "--alpha", 0.3)
    for seed in (11, 12):
        next_release(server, world, seed)
    before = blobs(server)
    server.stop()
    server.flags = ["--keep", "2"]
    server.start()
    assert blobs(server) == before and server.json("models", "show", "m")["keep"] == 100
    assert server.json(
        "train", "n", "--base", world.encoder, "--train", world.old_train, "--epochs", 1
    )
    assert server.json("models", "show", "n")["keep"] == 2

    before = blobs(server)
    server.json("models", "set", "m", "--keep", 2)
    log = server.log.read_text()
    assert "pruned release r1 of m" in log and "pruned checkpoint v1 of m" in log
    gone = before - blobs(server)
    assert gone and all(f"deleted blobs/{name}" in log for name in gone)


def test_a_deleted_model_comes_back_whole(world, released):
    released.json("pins", "add", "m", "pay my bill", "--label", "billing")
    released.json("feedback", "m", "--file", world.new_dev)

    def everything():
        kinds = ("checkpoints", "updates", "datasets", "pins", "jobs")
        shown = released.json("models", "show", "m") | {"etag": None}
        return [
            shown,
            answers(released, world),
            released.json("history", "m"),
            *(released.json(kind, "list", "m") for kind in kinds),
        ]

    before = everything()
    released.json("models", "delete", "m")
    assert "no model" in released.error("predict", "m", "hi")
    assert not released.json("datasets", "list")["datasets"]
    assert [model["name"] for model in released.json("models", "list")["deleted"]] == ["m"]
    released.stop()
    run_server("verify", "--data", released.data)
    released.start()

    made = released.json(
        "train", "m", "--base", world.encoder, "--train", world.old_train, "--epochs", 1
    )
    assert (made["id"], released.json("models", "show", "m")["feedback_rows"]) == ("v1", 0)
    assert "a newer model has the name" in released.error("models", "restore", "m")
    released.json("models", "delete", "m", "--purge")
    released.json("models", "restore", "m")
    assert everything() == before
    assert released.json("rollback", "m")["id"] == "r3"


@pytest.mark.parametrize("first", [[], ["delete"]])
def test_a_purge_leaves_no_text_and_no_upload(released, tmp_path, first):
    rows = [{"text": f"pay my bill {i} " + "zebra " * 100, "label": "billing"} for i in range(3000)]
    file = write_rows(tmp_path / "large.jsonl", rows)
    dataset = released.json("datasets", "add", "m", file)
    released.json("datasets", "delete", dataset["id"])
    assert not holds(released, "zebra")

    released.json("evaluate", "m", "--data", file)
    refused_rows = write_rows(tmp_path / "other.jsonl", rows[1:])
    assert "unknown method" in released.error(
        "update", "m", "--train", refused_rows, "--method", "x"
    )
    released.json("feedback", "m", "zebra crossing", "--label", "music")
    for verb in first:
        released.json("models", verb, "m")
    released.json("models", "delete", "m", "--purge")
    assert not holds(released, "zebra") and not blobs(released)
    assert "no deleted model" in released.error("models", "restore", "m")


def test_a_live_model_survives_whatever_is_done_to_its_files(world, released, tmp_path):
    served = answers(released, world), answers(released, world, "--alpha", 0.7)
    assert problems(released) == set()
    assert {stat.S_IMODE(blob.stat().st_mode) for blob in (released.data / "blobs").iterdir()} == {
        0o400
    }
    old, new = (weights_of(released, checkpoint, tmp_path) for checkpoint in ("v1", "v2"))
    for blob in (old, new):
        blob.chmod(0o600)
    with old.open("r+b") as file:
        file.write(bytes(old.stat().st_size))
    os.truncate(new, 0)
    assert answers(released, world) == served[0]
    released.json("retune", "m", "--alpha", 0.7)
    assert answers(released, world) == served[1]
    assert "KIND_LIVE_WEIGHTS" in problems(released) and released.metric("noflip_model_up") == 1


def test_lost_dev_answers_are_a_problem_and_the_gauge_stays(released):
    rate = released.metric("noflip_negative_flip_rate")
    released.stop()
    lost = [
        blob
        for blob in (released.data / "blobs").iterdir()
        if 20_000 < blob.stat().st_size < 40_000 and b"please" not in blob.read_bytes()
    ]
    assert len(lost) == 1
    lost[0].unlink()
    released.start()
    assert released.metric("noflip_negative_flip_rate") == rate > 0
    assert problems(released) == {"KIND_DEV_ANSWERS"}
    assert lost[0].name in released.run("status").stdout
    assert released.json("retune", "m", "--alpha", 0.5)["dev"]["alpha"] == 0.5


def test_lost_weights_of_the_rollback_target_are_a_problem_and_can_be_deleted(
    world, pending, tmp_path
):
    pending.json("release", "m", "--checkpoint", "v2")
    blob = weights_of(pending, "v1", tmp_path)
    blob.rename(tmp_path / "kept")
    assert problems(pending) == {"KIND_ROLLBACK_WEIGHTS"}
    (tmp_path / "kept").rename(blob)
    assert problems(pending) == set()

    blob.unlink()
    pending.json("checkpoints", "delete", "m", "v1")
    run_server("verify", "--data", pending.data)
    assert pending.json("history", "m")["releases"][1]["pruned"]
    weights_of(pending, "v2", tmp_path).unlink()
    assert "r2 is live" in pending.error("checkpoints", "delete", "m", "v2")


def test_a_lost_dataset_of_an_earlier_release_stops_nothing(world, released):
    for seed in (11, 12):
        next_release(released, world, seed)
    rows = released.json("evaluate", "m", "--data", world.test)["rows"]
    dataset = released.json("datasets", "show", world.v1["train_dataset"])
    (released.data / "blobs" / dataset["digest"]).unlink()
    assert released.json("evaluate", "m", "--data", world.test)["rows"] == rows
    assert (
        released.json("sweep", "m", "--data", world.test, "--alphas", 0)["points"][0]["rows"]
        == rows
    )
    assert released.json("pair", "m", "live", "v2")["points"]
    assert "delete the dataset" in run_server("verify", "--data", released.data, code=1).stderr
    released.json("datasets", "delete", dataset["id"])
    run_server("verify", "--data", released.data)
    assert released.json("rollback", "m", "--to", "r1")["checkpoint"] == "v1"


def test_the_data_folder_is_its_owners_alone(world, tmp_path):
    def open_to_others(path):
        return bool(path.stat().st_mode & 0o077)

    data = shutil.copytree(world.store, tmp_path / "data")
    for path in (data, *data.rglob("*")):
        path.chmod(0o755)
    with Server(data), Server(tmp_path / "new") as new:
        run_server("backup", "--data", data, "--to", tmp_path / "backup")
        assert not any(map(open_to_others, [data, new.data, tmp_path / "backup", *data.rglob("*")]))

    shared = tmp_path / "shared"
    shared.mkdir(0o755)
    (shared / "notes.txt").touch()
    with Server(shared):
        assert open_to_others(shared)
        assert not any(map(open_to_others, [shared / "blobs", *shared.glob("registry.db*")]))


def test_feedback_is_capped_in_bytes(pending):
    stub = pending.stub("InferenceService")
    for batch in range(8):
        rows = [{"text": f"{batch} {i} " + "x" * 250_000, "label": "music"} for i in range(50)]
        stub.SendFeedback(api().SendFeedbackRequest(model="m", rows=rows))
    assert (
        0.9 * 2**26 - 250_000
        < 250_000 * pending.json("models", "show", "m")["feedback_rows"]
        < 2**26
    )
    dataset = pending.json("datasets", "add", "m", "--from", "feedback")
    lines = pending.run("datasets", "export", dataset["id"], "-").stdout.splitlines()
    assert len(lines) == dataset["rows"] and '"7 49 x' in lines[-1]
    assert "oldest rows of the feedback of m" in pending.log.read_text()


def test_texts_are_forgotten_by_text_and_by_age(world, pending):
    pending.json("models", "set", "m", "--keep-texts", 10)
    pending.json("predict", "m", "I am Zebra Smith", "hello")
    pending.json("feedback", "m", "--file", world.old_dev)
    pending.json("feedback", "m", "i am  zebra smith", "--label", "music")
    dataset = pending.json("datasets", "add", "m", "--from", "feedback")["id"]
    forgotten = pending.json("models", "forget", "m", "I AM ZEBRA SMITH")
    assert forgotten == {"feedback_rows": 1, "kept_texts": 1, "datasets": [dataset], "pins": []}
    pending.json("datasets", "delete", dataset)
    assert not holds(pending, "ebra")

    assert pending.json("models", "forget", "m", "--older-than", 1)["feedback_rows"] == 0
    forgotten = pending.json("models", "forget", "m", "--older-than", 0)
    assert (forgotten["feedback_rows"], forgotten["kept_texts"]) == (100, 1)
    assert "either" in refused(
        "INVALID_ARGUMENT",
        pending.stub("ModelService").ForgetTexts,
        api().ForgetTextsRequest(model="m"),
    )


def test_texts_are_forgotten_by_a_deleted_model_too(pending):
    pending.json("feedback", "m", "i am zebra smith", "--label", "music")
    pending.json("models", "delete", "m")
    assert pending.json("models", "forget", "m", "i am zebra smith")["feedback_rows"] == 1
    assert not holds(pending, "zebra")
    assert pending.json("models", "restore", "m")["feedback_rows"] == 0


def test_pages_of_rows_join_up(world, pending):
    stub, rows, token = pending.stub("ModelService"), [], ""
    dataset = pending.json("datasets", "add", "m", world.test)["id"]
    while token or not rows:
        page = stub.ListRows(api().ListRowsRequest(dataset=dataset, page_size=75, page_token=token))
        assert len(page.rows) == 75
        rows, token = rows + [row.text for row in page.rows], page.next_page_token
    assert rows == [row["text"] for row in read_rows(world.test)]


def test_a_stop_does_not_wait_for_a_job_that_is_busy_with_its_rows(world, pending, tmp_path):
    """A pipe in place of the rows' file stands for rows that take any time to read."""
    blob = (
        pending.data
        / "blobs"
        / pending.json("datasets", "show", world.v1["train_dataset"])["digest"]
    )
    pending.json("status")
    blob.rename(tmp_path / "rows")
    os.mkfifo(blob)
    job = pending.json("update", "m", "--train", world.more_train, "--detach")["id"]
    wait_for(lambda: pending.json("jobs", "show", job)["state"] == "STATE_RUNNING")
    assert pending.stop() == 0 and "is not waited for" in pending.log.read_text()
    (tmp_path / "rows").replace(blob)
    pending.start()
    assert pending.json("jobs", "watch", job)["id"] == "u2"
    assert pending.metric("noflip_set_aside_blobs") == 0
