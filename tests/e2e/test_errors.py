"""The same errors, as a caller of the API and a user of the CLI each see them."""

import grpc
import pytest
from client.mock_server import api as descriptors
from client.mock_server import decode
from programs import api


def failure_of(call, request):
    """The code, the message, the reason and the metadata of a call that must fail."""
    with pytest.raises(grpc.RpcError) as failed:
        call(request)
    trailer = dict(failed.value.trailing_metadata())["grpc-status-details-bin"]
    status = decode(descriptors().FindMessageTypeByName("noflip.wire.v1.Status"), trailer)
    (detail,) = status["details"]
    assert detail["type_url"] == "type.googleapis.com/google.rpc.ErrorInfo"
    assert status["message"] == failed.value.details()
    info = detail["value"]
    return failed.value.code().name, status["message"], info["reason"], info.get("metadata", {})


def test_a_call_names_the_api_and_the_cli_names_its_commands(pending):
    models = pending.stub("ModelService")
    code, message, reason, metadata = failure_of(models.Rollback, api().RollbackRequest(model="m"))
    advice = "name any release of `ListReleases` in `release`"
    cause = "there is nothing further back: r1 serves what m served first"
    assert (code, reason) == ("FAILED_PRECONDITION", "NO_EARLIER_RELEASE")
    assert (message, metadata) == (f"{cause}; {advice}", {"model": "m", "advice": advice})
    assert pending.error("rollback", "m") == (
        f"noflip: {cause}; name any release of `noflip history m` with --to\n"
    )

    _, message, reason, _ = failure_of(models.GetPin, api().GetPinRequest(model="m", id="p9"))
    assert (message, reason) == ('m has no pin "p9"; see `ListPins`', "UNKNOWN_ID")
    assert "see `noflip pins list m`" in pending.error("pins", "delete", "m", "p9")
    assert "see `noflip jobs list`" in pending.error("jobs", "cancel", "j99")


def test_a_refusal_keeps_its_reason_and_gives_each_caller_the_next_step(pending, world):
    pending.json("update", "m", "--train", world.more_train)
    pending.json("release", "m", "--update", "u2", "--alpha", 0.3)
    request = api().CreateReleaseRequest(model="m", update="u1")
    _, message, reason, metadata = failure_of(pending.stub("ModelService").CreateRelease, request)
    assert reason == "STALE" and "`ALLOW_STALE`" in message and "--" not in message
    command = f"`noflip pair m live {metadata['checkpoint']} --dev {metadata['dataset']}`"
    assert command in pending.error("release", "m", "--update", "u1", code=3)


def test_a_failed_job_stores_its_reason(pending, tmp_path):
    numbered = tmp_path / "numbered.csv"
    numbered.write_text("text,label\n" + "".join(f"text {i},{i % 2}\n" for i in range(20)))
    assert "name it with --label-column" in pending.error("update", "m", "--train", numbered)
    error = pending.stub("JobService").ListJobs(api().ListJobsRequest(model="m")).jobs[0].error
    assert error.reason == "NUMBERED_LABELS" and "--" not in error.message
    assert error.message.endswith("; " + error.metadata["advice"])


def test_a_long_cause_is_cut_to_fit_the_trailers_and_the_advice_is_kept(released):
    texts = ["\U0001f4b3" * 80 + str(i) for i in range(12)]
    labels = released.json("models", "show", "m")["labels"]
    for i, text in enumerate(texts):
        released.json("pins", "add", "m", text, "--label", labels[i % len(labels)])
    request = api().RetuneRequest(model="m", fix_pins=True)
    _, message, reason, metadata = failure_of(released.stub("ModelService").Retune, request)
    assert reason == "PINS" and message.endswith(metadata["advice"])
    assert 1500 < len(message.encode()) <= 1800
    assert "`noflip fix m TEXT" in released.error("retune", "m", "--fix-pins", code=3)
