"""What the Python clients do when replies are lost, releases change, or someone presses Ctrl-C."""

import asyncio
import os
import pty
import signal
import subprocess
import sys
import termios
from concurrent.futures import ThreadPoolExecutor

import grpc
import noflip
import pytest
from programs import python_package
from python.proxy import Proxy
from support.server import wait_for
from support.world import make_rows

pytestmark = pytest.mark.filterwarnings("ignore::noflip.NoflipWarning")
ROWS = make_rows(2500, seed=9)


def answers(predictions):
    return [(each.label, each.score) for each in predictions]


def losing_first_replies(code=grpc.StatusCode.UNAVAILABLE):
    seen = set()

    def after(method, context):
        if method not in seen:
            seen.add(method)
            context.abort(code, "the reply was lost")

    return after


def test_a_write_whose_reply_was_lost_takes_effect_once(released):
    with Proxy(released, losing_first_replies()) as proxy:
        client = noflip.Client(proxy.address)
        retune = client.retune("m", 0.7)
        assert client.rollback("m").previous == retune.id
        assert client.feedback("m", ROWS, source="sample").rows == len(ROWS)
    assert [proxy.calls.count(name) for name in ("Retune", "Rollback", "SendFeedback")] == [2, 2, 4]
    assert len(released.json("history", "m")["releases"]) == 4
    assert released.metric("noflip_feedback_rows_total", source="sample") == len(ROWS)


def test_a_repeated_request_id_repeats_nothing(client, world):
    for _ in range(2):
        assert client.evaluate("m", ROWS * 4, request_id="run-1/evaluate").update == "u1"
        assert client.release("m", alpha=0.2, request_id="run-1/release").id == "r2"
        client.feedback("m", ROWS, request_id="run-1/feedback")
        client.retune("m", 0.6, request_id="run-1/retune")
    assert (len(client.jobs.list()), len(client.history("m"))) == (3, 3)
    with pytest.raises(noflip.InvalidArgumentError, match="request"):
        client.feedback("m", ROWS[::-1], request_id="run-1/feedback")


def test_an_overload_that_lasts_ends_in_its_error(pending):
    def overloaded(_, context):
        context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "too busy")

    with Proxy(pending, overloaded) as proxy, pytest.raises(noflip.ResourceExhaustedError):
        noflip.Client(proxy.address, retry_for=0.5).predict("m", "pay")
    assert 1 < len(proxy.calls) < 10


def test_one_release_answers_every_text_though_another_goes_live(client, pending):
    texts = [row["text"] for row in ROWS]
    expected = client.predict("m", texts, checkpoint="v1")

    def release_meanwhile(*_):
        client.release("m", alpha=0, update="u1")

    with Proxy(pending, release_meanwhile) as proxy:
        predictions = noflip.Client(proxy.address).predict("m", texts)
    assert (predictions.release, predictions.warnings) == ("r1", [])
    assert answers(predictions) == answers(expected) != answers(client.predict("m", texts))


def test_the_asyncio_client_answers_as_the_cli_and_retries(released, world):
    expected = released.json("predict", "m", "--file", world.test)["predictions"]

    async def ask(client):
        async with client:
            return await asyncio.gather(
                client.predict("m", world.test),
                client.predict("m", []),
                client.feedback("m", "pay my bill", label="billing"),
                client.predict("absent", "pay"),
                return_exceptions=True,
            )

    with Proxy(released, losing_first_replies(grpc.StatusCode.RESOURCE_EXHAUSTED)) as proxy:
        many, none, feedback, error = asyncio.run(ask(noflip.AsyncClient(proxy.address)))
    assert answers(many) == [(each["label"], each["score"]) for each in expected]
    assert (none, many.release, feedback.rows, feedback.correct) == ([], "r2", 1, 1)
    assert isinstance(error, noflip.NotFoundError)


def test_waiting_outlasts_a_restart_and_ends_with_a_cancel(client, pending, world):
    job = client.start.update("m", world.more_train, epochs=1000)
    with pytest.raises(noflip.DeadlineExceededError, match=rf"jobs.watch\('{job.id}'\)"):
        job.wait(timeout=0.2)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(client.jobs.watch, job.id)
        pending.kill()
        pending.start()
        wait_for(lambda: job.status().attempt == 2)
        job.cancel()
        error = waiting.exception(timeout=60)
    assert isinstance(error, noflip.JobFailedError) and error.job.state == "cancelled"


def test_a_failed_job_raises_with_its_reason(client, world):
    with pytest.raises(noflip.NoflipError, match="fine-tune") as failure:
        client.import_("n", world.encoder)
    assert failure.value.reason == "NOT_A_CLASSIFIER"


def test_a_terminal_gets_a_bar_and_ctrl_c_stops_only_the_waiting(client, pending, world):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    program = f"import noflip; noflip.Client().update('m', {str(world.more_train)!r}, epochs=1000)"
    env = {"NOFLIP_SERVER": pending.address, "PYTHONPATH": python_package()}
    with subprocess.Popen([sys.executable, "-c", program], stderr=terminal, env=env) as process:
        os.close(terminal)
        shown = b""
        while b"j3: training" not in shown or b"%|" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        while b"KeyboardInterrupt" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert process.returncode == -signal.SIGINT and b"client.jobs.cancel('j3')" in shown
    assert client.jobs.show("j3").state == "running"
    client.jobs.cancel("j3")
