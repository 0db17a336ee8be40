"""Requests, and what the server learns from them."""

import sqlite3
from contextlib import closing

import grpc
import pytest
from programs import api
from support.server import wait_for
from support.tiny_models import MAX_TOKENS
from support.world import read_rows


def labels(server, file, *which):
    return [a["label"] for a in server.json("predict", "m", "--file", file, *which)["predictions"]]


def differing(first, second):
    return sum(a != b for a, b in zip(first, second, strict=True))


def test_an_answer_does_not_depend_on_its_company(world, released):
    texts = [row["text"] for row in read_rows(world.test)[:300]]
    stub = released.stub("InferenceService")
    together = stub.Predict(api().PredictRequest(model="m", texts=texts, top_k=2)).predictions
    alone = [
        stub.Predict.future(api().PredictRequest(model="m", texts=[text], top_k=i % 3))
        for i, text in enumerate(texts)
    ]
    for i, (call, expected) in enumerate(zip(alone, together, strict=True)):
        (answer,) = call.result().predictions
        assert (answer.label, answer.score) == (expected.label, expected.score)
        assert answer.top == expected.top[: i % 3]


def test_odd_requests_are_answered_or_refused_by_name(released):
    stub = released.stub("InferenceService")

    def predict(**fields):
        return stub.Predict(api().PredictRequest(model="m", **fields))

    assert not predict().predictions
    texts = ["", "x" * 50_000, *("a " * (MAX_TOKENS - 2 + past) for past in (0, 1, 2))]
    answers = predict(texts=texts).predictions
    assert [a.truncated for a in answers] == [False, False, False, True, True]
    assert answers[2].score == answers[3].score == answers[4].score
    assert predict(texts=["hi"], alpha=0).alpha == 0
    for fields, cause in [
        ({"alpha": float("nan")}, "alpha"),
        ({"alpha": -0.1}, "alpha"),
        ({"top_k": -1}, "top_k"),
        ({"texts": ["a"] * 1025}, "1,024"),
        ({"texts": ["a", "b" * 300_000]}, "text 2"),
    ]:
        with pytest.raises(grpc.RpcError) as refusal:
            predict(**fields)
        assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT
        assert cause in refusal.value.details()


def test_previews_stay_out_of_the_live_series_and_evict_no_live_blend(world, start):
    server = start("--blend-cache", 1)
    release = server.json("release", "m", "--alpha", 0.3)
    live = labels(server, world.test)
    stub = server.stub("InferenceService")
    for step in range(60):
        stub.Predict(api().PredictRequest(model="m", texts=["hi"], alpha=0.4 + step / 100))
    misses = server.metric("noflip_blend_cache_lookups_total", result="miss")
    server.json("predict", "m", "pay my bill", "--alpha", 0.3)

    assert server.metric("noflip_blend_cache_lookups_total", result="miss") == misses == 60
    assert server.metric("noflip_blend_cache_evictions_total") > 0
    assert 0 < server.metric("noflip_blend_cache_bytes") <= 1 << 20
    assert server.metric("noflip_preview_texts_total") == 60
    assert server.metric("noflip_predictions_total") == len(live) + 1
    assert server.metric("noflip_predictions_total", label="music") == live.count("music")
    assert server.metric("noflip_batch_texts_sum") == len(live) + 1
    assert server.metric("noflip_release_info", release="r2", update="u1") == 1
    assert server.metric("noflip_accuracy") == release["dev"]["accuracy"]
    assert server.metric("noflip_negative_flip_rate") == release["dev"]["negative_flip_rate"]


def test_shadow_counts_disagreements_with_old_and_the_candidate(world, released):
    released.json("update", "m", "--train", world.more_train)
    released.json("models", "set", "m", "--shadow-share", 1)
    others = {
        "old": labels(released, world.test, "--checkpoint", "v1"),
        "candidate": labels(released, world.test, "--update", "u2"),
    }
    live = labels(released, world.test)
    for against, theirs in others.items():
        wait_for(lambda a=against: released.metric("noflip_shadow_rows_total", against=a) == 600)
        counted = released.metric("noflip_shadow_disagreements_total", against=against)
        assert counted == differing(live, theirs)
    assert released.metric("noflip_predictions_total") == 600

    released.json("models", "set", "m", "--shadow-share", 0.25)
    labels(released, world.test)
    more = wait_for(lambda: released.metric("noflip_shadow_rows_total", against="old") - 600)
    assert 75 < more < 225  # Seven standard deviations each way.


def test_feedback_counts_real_flips_once_and_feeds_the_next_update(world, released):
    evaluation = released.json("evaluate", "m", "--data", world.test)
    released.json("retune", "m", "--alpha", 0.9)
    sample = ["feedback", "m", "--file", world.test, "--release", "r2", "--source", "sample"]
    for _ in "12":
        released.json(*sample, "--request-id", "monday")
    flipped = evaluation["negative_flip_rows"][0]
    released.json("feedback", "m", flipped["text"], "--label", flipped["label"], "--release", "r2")

    def flips(**labels):
        return released.metric("noflip_feedback_flips_total", **labels)

    assert released.metric("noflip_feedback_rows_total", source="sample") == 600
    assert flips(source="sample", direction="negative") == evaluation["negative_flips"]
    assert flips(source="sample", direction="positive") == evaluation["positive_flips"]
    assert flips(source="complaint", direction="negative") == flips(source="complaint") == 1

    dataset = released.json("datasets", "add", "m", "--from", "feedback")
    assert dataset["rows"] == dataset["labelled_rows"] == 600
    assert released.json("update", "m", "--train", dataset["id"], "--epochs", 1)["added_rows"] > 400


def test_texts_are_kept_only_when_asked_and_within_the_bound(world, released, tmp_path):
    secret = "my private words"
    released.json("predict", "m", secret)
    assert "--keep-texts" in released.error("datasets", "add", "m", "--from", "traffic")
    released.json("models", "set", "m", "--keep-texts", 50)
    labels(released, world.test)
    dataset = released.json("datasets", "add", "m", "--from", "traffic")
    assert (dataset["rows"], dataset["labelled_rows"]) == (50, 0)
    released.json("datasets", "export", dataset["id"], tmp_path / "kept.jsonl")
    kept = [row["text"] for row in read_rows(tmp_path / "kept.jsonl")]
    assert kept == [row["text"] for row in read_rows(world.test)[-50:]]
    assert "no label" in released.error("update", "m", "--train", dataset["id"])

    released.json("predict", "m", secret)
    released.json("status")  # Writes what waits.
    assert released.json("models", "set", "m", "--keep-texts", 0)["kept_texts"] == 0
    for file in [released.log, *released.data.rglob("*")]:
        assert file.is_dir() or secret.encode() not in file.read_bytes()


def test_feedback_request_ids_are_counted_apart_and_go_with_the_model(pending):
    def scopes():
        with closing(sqlite3.connect(pending.data / "registry.db")) as registry:
            return dict(registry.execute("SELECT name, scope FROM records WHERE kind = 'receipt'"))

    pending.json("release", "m", "--alpha", 0.3, "--request-id", "pipeline")
    pending.json("feedback", "m", "hi", "--label", "music", "--request-id", "shop")
    assert (scopes()["pipeline"], scopes()["shop"]) == ("m", "m/feedback")
    pending.json("models", "delete", "m")
    assert "shop" not in scopes()
