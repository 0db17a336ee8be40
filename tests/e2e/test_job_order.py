"""Which job runs when, and what an update trains on when it is given no rows."""

from support.server import wait_for
from support.world import make_rows, write_rows


def start_long(server, world, *flags):
    rows = ["--train", world.more_train, "--epochs", 1000, "--soup", 64]
    job = server.json("update", "m", *rows, *flags, "--detach")["id"]
    wait_for(lambda: server.json("jobs", "show", job)["state"] == "STATE_RUNNING")
    return job


def test_a_short_job_overtakes_a_long_one_and_a_long_one_waits(world, pending):
    first = start_long(pending, world)
    second = pending.json(
        "update", "m", "--train", world.more_train, "--epochs", 1000, "--soup", 64, "--detach"
    )["id"]
    pending.json("update", "m", "--train", world.more_train, "--epochs", 1)
    states = [pending.json("jobs", "show", job)["state"] for job in (first, second)]
    assert states == ["STATE_RUNNING", "STATE_QUEUED"]


def test_no_job_overtakes_one_that_will_release(world, pending):
    first = start_long(pending, world, "--auto-release")
    short = pending.json("update", "m", "--train", world.more_train, "--epochs", 1, "--detach")[
        "id"
    ]
    pending.json("evaluate", "m", "--data", world.test)
    assert pending.json("jobs", "show", short)["state"] == "STATE_QUEUED"
    pending.json("jobs", "cancel", first)
    pending.json("jobs", "watch", short)


def test_an_update_without_rows_trains_on_feedback(released, tmp_path):
    assert "no pins and no feedback" in released.error("update", "m", code=2)
    released.json("feedback", "m", "--file", write_rows(tmp_path / "rows.jsonl", make_rows(50, 77)))
    assert 30 < released.json("update", "m", "--epochs", 1)["added_rows"] <= 50


def test_a_job_that_is_refused_for_its_input_is_counted_apart(world, pending, tmp_path):
    numbered = write_rows(
        tmp_path / "rows.jsonl",
        [row | {"label": str(i % 5)} for i, row in enumerate(make_rows(20, 7))],
    )
    pending.error("update", "m", "--train", numbered)
    wait_for(lambda: pending.metric("noflip_jobs_finished_total", state="failed") == 1)
    assert pending.metric("noflip_jobs_refused_total") == 1
