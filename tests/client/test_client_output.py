"""What a person and a script see, and how jobs are followed."""

import os
import pty
import shlex
import signal
import threading

import pytest
from client.mock_server import done, point, update

RUNNING = {
    "id": "j1",
    "model": "m",
    "kind": "KIND_UPDATE",
    "state": "STATE_RUNNING",
    "progress": {"stage": "training", "fraction": 0.5, "seconds_left": 70},
}
UPDATE = ["update", "m", "--train", "d1"]


def table(text):
    return [line.split() for line in text.splitlines()]


def read_until(process, words):
    assert any(words in line for line in process.stderr)


def test_an_update_prints_its_curve_and_the_next_command(server):
    server.replies["TrainUpdate"] = done(update=update(improves=True, warnings=["few rows"]))
    result = server.run(*UPDATE)
    row = "0.35 84.00% 70.0-90.0 84 6 2 2.00% 0.0-10.0 <- proposed"
    assert row.split() in table(result.stdout)
    assert f"Next: noflip --server {server.address} release m --update u1\n" in result.stdout
    assert result.stderr == "warning: few rows\n"


def test_json_is_the_result_alone_with_its_zeros(server):
    server.replies |= {"TrainUpdate": RUNNING, "WatchJob": [RUNNING, done(update=update())]}
    result = server.json(*UPDATE)
    assert (result["id"], result["released"], result["points"][0]["alpha"]) == ("u1", False, 0)
    assert result["points"][-1]["negative_flips"] == 0
    assert server.run(*UPDATE, "--detach").stdout == "j1\n"


def test_a_gate_that_says_no_exits_3_after_the_result(server):
    gate = {"reasons": ["too many flips"]}
    server.replies["Evaluate"] = done(evaluation=point(0.4, 6, 2) | {"gate": gate})
    server.replies["GetJob"] = done(update=update(gate=gate))
    server.replies["TrainUpdate"] = done(update=update())
    assert server.json("evaluate", "m", "--data", "d1", code=3)["negative_flips"] == 2
    assert "too many flips" in server.run("jobs", "watch", "j1", code=3).stderr
    assert "not released" in server.run(*UPDATE, "--auto-release", code=3).stderr
    server.replies["TrainUpdate"] = done(update=update(released=True, gate={"passed": True}))
    server.run(*UPDATE, "--auto-release")


def test_an_evaluation_gives_counts_and_keeps_control_codes_off_the_terminal(server):
    row = {"row": 3, "text": "a\x1b[2J\nb", "old_answer": "x", "answer": "y\x07"}
    server.replies["Evaluate"] = done(evaluation=point(0.4, 6, 2) | {"negative_flip_rows": [row]})
    text = server.run("evaluate", "m", "--data", "d1").stdout
    assert "97.50% (78 of 80;" in text and "87.50% (14 of 16;" in text  # The compatibilities.
    assert ["3", "x", "0.000", "y\\x07", "0.000", '"a\\x1b[2J\\nb"'] in table(text)


@pytest.mark.parametrize(
    ("state", "words"), [("STATE_FAILED", "j1 failed: diverged"), ("STATE_CANCELLED", "cancelled")]
)
def test_a_job_that_ends_badly_exits_1(server, state, words):
    server.replies["TrainUpdate"] = done(state=state, error={"message": "diverged"})
    assert words in server.run(*UPDATE, code=1).stderr


def test_progress_is_a_bar_on_a_terminal_and_a_few_lines_elsewhere(server):
    server.replies |= {"TrainUpdate": RUNNING, "WatchJob": [RUNNING] * 5 + [done()]}
    assert server.run(*UPDATE).stderr == "Job j1: update m\ntraining 50%, 1 min 10 s left\n"
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
        server.run(*UPDATE, stderr=terminal, env={"TERM": "xterm"})
        seen = b""
        while not seen.endswith(b"left\r\x1b[K"):
            seen += screen.read(4096)
    assert b"\r\x1b[K[############............] training 50%, 1 min 10 s left" in seen


@pytest.fixture
def watching(server):
    """The client, in the middle of a job that does not end."""
    over = threading.Event()

    def stall(_):
        yield RUNNING
        over.wait()

    server.replies |= {"TrainUpdate": RUNNING, "WatchJob": stall}
    # A test run in the background inherits an ignored SIGINT.
    with server.spawn(
        *UPDATE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        read_until(process, "training 50%")
        yield process
        process.kill()
    over.set()


def test_a_watch_outlives_a_restart_of_the_server(server, watching):
    server.stop()
    read_until(watching, "Lost the server")
    server.replies["WatchJob"] = [done(update=update())]
    server.start()
    assert "<- proposed" in watching.communicate(timeout=60)[0]
    assert watching.returncode == 0 and len(server.requests("TrainUpdate")) == 1


def test_ctrl_c_leaves_the_job_running_and_says_how_to_go_on(server, watching):
    os.kill(watching.pid, signal.SIGINT)
    said = watching.stderr.read()
    assert "goes on" in said and "jobs watch j1" in said and "jobs cancel j1" in said
    assert watching.wait() == -signal.SIGINT and not server.requests("CancelJob")


def test_no_server_exits_1_with_the_way_out(stopped):
    assert "noflip-server --data DIR" in stopped.run("status", code=1).stderr


def test_a_server_that_is_starting_is_waited_for(stopped):
    stopped.replies["TrainUpdate"] = done()
    with stopped.spawn("update", "m", "--train", "-") as process:
        process.stdin.write("Title\ntext,label\nhi,a\n")
        process.stdin.close()
        read_until(process, "skipped 1 title row")  # Its next step is to connect.
        stopped.start()
        assert process.wait() == 0


def test_a_dry_run_prints_the_command_that_applies_what_it_saw(server):
    server.replies["Retune"] = {"model": "m", "update": "u1", "alpha": 0.5, "etag": "e7"}
    text = server.run("retune", "m", "--dry-run", "--alpha", "0.5", "--reason", "it's $5").stdout
    server.run(*shlex.split(text.split("To apply it: ")[1])[3:])
    assert server.calls[-1][1] == {"model": "m", "alpha": 0.5, "reason": "it's $5", "etag": "e7"}


def test_a_list_is_all_of_its_pages(server):
    pages = {
        None: {"releases": [{"id": "r2"}], "next_page_token": "more"},
        "more": {"releases": [{"id": "r1"}]},
    }
    server.replies["ListReleases"] = lambda request: pages[request.get("page_token")]
    assert [release["id"] for release in server.json("history", "m")["releases"]] == ["r2", "r1"]


def test_a_long_file_is_answered_by_one_blend_although_a_retune_comes_between(server):
    def predict(request):
        alpha = request.get("alpha", 0.4 if len(server.calls) == 1 else 0.9)
        labels = [{"label": f"{text}@{alpha}"} for text in request["texts"]]
        return {"update": "u1", "alpha": alpha, "predictions": labels}

    server.replies["Predict"] = predict
    reply = server.json("predict", "m", "--file", "-", stdin="\n".join(map(str, range(2000))))
    assert [p["label"] for p in reply["predictions"]] == [f"{i}@0.4" for i in range(2000)]
    assert all(len(request["texts"]) <= 1024 for request in server.requests("Predict"))


def test_much_feedback_goes_in_batches_with_an_id_each(server):
    server.replies["SendFeedback"] = lambda request: {"release": "r2", "rows": len(request["rows"])}
    rows = "text,label\n" + "hi,a\n" * 2500
    reply = server.json("feedback", "m", "--file", "-", "--request-id", "x", stdin=rows)
    assert reply["rows"] == 2500
    sent = [(r["request_id"], r.get("release")) for r in server.requests("SendFeedback")]
    assert sent == [("x", None), ("x.1024", "r2"), ("x.2048", "r2")]
