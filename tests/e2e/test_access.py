"""Who may call: tokens, roles, and what the server and the CLI refuse to do in the open."""

import hashlib
import re
import shutil

import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc
from programs import api
from support.needs import ROOT
from support.server import Server, refused, run_server, wait_for

ROLES = ["predict", "operate", "admin"]
FREE = ["--listen", "127.0.0.1:0", "--metrics", "127.0.0.1:0"]


def line(name, role, more=""):
    """Grants `role` to the token NAME-secret."""
    digest = hashlib.sha256(f"{name}-secret".encode()).hexdigest()
    return f"name={name} role={role} sha256={digest} {more}\n"


def bearer(name):
    return [("authorization", f"Bearer {name}-secret")]


def every_method():
    for proto in (ROOT / "proto").rglob("*.proto"):
        text = proto.read_text()
        package = re.search(r"^package (\S+);", text, re.M)[1]
        for service, body in re.findall(r"^service (\w+) \{(.*?)^\}", text, re.M | re.S):
            yield from (f"/{package}.{service}/{name}" for name in re.findall(r"rpc (\w+)\(", body))


@pytest.fixture(scope="module")
def server(world, tmp_path_factory):
    """Serves u1 as r2, to a token for each role and some narrower ones."""
    folder = tmp_path_factory.mktemp("access")
    lines = [line(role, role) for role in ROLES] + [line("slow", "predict", "rate=0.001")]
    lines += [line(f"no-{what}", "predict", f"deny={what}") for what in ("feedback", "previews")]
    lines += [line("trusted", "predict", "allow=unreleased,samples")]
    (folder / "access").write_text("".join(lines))
    data = shutil.copytree(world.store, folder / "data")
    with Server(data, "--access", folder / "access") as server:
        server.env["NOFLIP_TOKEN"] = "operate-secret"
        server.json("release", "m", "--alpha", 0.3)
        yield server


def test_every_rpc_takes_the_role_that_the_manual_gives(server):
    manual = (ROOT / "docs" / "reference" / "server.md").read_text()
    rows = dict(re.findall(r"^\| `(predict|operate|admin)` \|.*\|(.*)\|$", manual, re.M))
    least = {name: role for role, cell in rows.items() for name in re.findall(r"`(\w+)`", cell)}
    methods = [method for method in every_method() if not method.startswith("/grpc.health.")]
    assert sorted(least) == sorted(method.split("/")[2] for method in methods)

    channel = server.channel()
    for method in methods:

        def code(metadata, method=method):
            return channel.stream_unary(method).future(iter([b""]), metadata=metadata).code().name

        assert code([]) == code(bearer("nobody")) == "UNAUTHENTICATED"
        for rank, role in enumerate(ROLES):
            allowed = rank >= ROLES.index(least[method.split("/")[2]])
            expected = {"OK", "NOT_FOUND", "INVALID_ARGUMENT"} if allowed else {"PERMISSION_DENIED"}
            assert code(bearer(role)) in expected, (method, role)


def test_only_a_whole_bearer_token_counts(server):
    predict, request = server.stub("InferenceService").Predict, api().PredictRequest(model="m")
    assert predict(request, metadata=[("authorization", "bearer  predict-secret")]).release
    digest = hashlib.sha256(b"predict-secret").hexdigest()
    for value in ["", "Bearer", "predict-secret", "Bearer predict-secre", f"Bearer {digest}"]:
        refused("UNAUTHENTICATED", predict, request, metadata=[("authorization", value)])


def test_health_and_metrics_need_no_token_but_reflection_does(server):
    health = health_pb2_grpc.HealthStub(server.channel()).Check(health_pb2.HealthCheckRequest())
    assert health.status == health.SERVING and server.metric("noflip_model_up") == 1

    def reflect(metadata):
        stub = reflection_pb2_grpc.ServerReflectionStub(server.channel())
        request = reflection_pb2.ServerReflectionRequest(list_services="")
        return list(stub.ServerReflectionInfo(iter([request]), metadata=metadata))

    assert "noflip.v1.ModelService" in str(reflect(bearer("predict")))
    refused("CANCELLED", reflect, [])


def test_the_history_has_the_tokens_name_whatever_the_caller_claims(server):
    assert server.json("retune", "m", "--alpha", 0.4, "--caller", "admin")["caller"] == "operate"
    assert server.json("history", "m")["releases"][0]["caller"] == "operate"
    assert "needs the role admin" in server.error("models", "delete", "m")


def test_the_cli_waits_out_a_rate_limit_in_the_middle_of_a_file(start, tmp_path):
    (tmp_path / "access").write_text(line("shop", "predict", "rate=1"))
    server = start("--access", tmp_path / "access", env={"NOFLIP_TOKEN": "shop-secret"})
    (tmp_path / "texts.txt").write_text("hi\n" * 2100)
    reply = server.json("predict", "m", "--file", tmp_path / "texts.txt")
    assert len(reply["predictions"]) == 2100


def test_feedback_and_previews_can_be_withheld(server):
    stub = server.stub("InferenceService")
    feedback = api().SendFeedbackRequest(model="m", rows=[{"text": "hi", "label": "music"}])
    assert stub.SendFeedback(feedback, metadata=bearer("no-previews")).rows == 1
    denied = refused(
        "PERMISSION_DENIED", stub.SendFeedback, feedback, metadata=bearer("no-feedback")
    )
    assert "deny=feedback" in denied

    assert stub.Predict(api().PredictRequest(model="m"), metadata=bearer("no-previews")).release
    for which in [{"alpha": 0}, {"update": "u1"}, {"checkpoint": "v1"}, {"release": "r1"}]:
        request = api().PredictRequest(model="m", texts=["hi"], **which)
        assert stub.Predict(request, metadata=bearer("no-feedback")).predictions
        refused("PERMISSION_DENIED", stub.Predict, request, metadata=bearer("no-previews"))


def test_an_application_sees_nothing_unreleased_and_drives_no_alert(server, world):
    update = server.json("update", "m", "--train", world.more_train, "--epochs", 1)
    stub = server.stub("InferenceService")
    for which in [{"update": update["id"]}, {"checkpoint": update["new_checkpoint"]}]:
        request = api().PredictRequest(model="m", texts=["hi"], **which)
        denied = refused("PERMISSION_DENIED", stub.Predict, request, metadata=bearer("predict"))
        assert "allow=unreleased" in denied
        for caller in ("trusted", "operate"):
            assert stub.Predict(request, metadata=bearer(caller)).predictions

    rows = [{"text": "hi", "label": "music"}]
    sample = api().SendFeedbackRequest(model="m", rows=rows, source="SOURCE_SAMPLE")
    refused("PERMISSION_DENIED", stub.SendFeedback, sample, metadata=bearer("predict"))
    assert server.metric("noflip_feedback_rows_total", source="sample") == 0
    assert stub.SendFeedback(sample, metadata=bearer("trusted")).rows == 1


def test_an_application_cannot_use_up_anothers_request_id(server):
    rows = [{"text": "hi", "label": "music"}]
    request = api().SendFeedbackRequest(model="m", rows=rows, request_id="build-7")
    server.stub("InferenceService").SendFeedback(request, metadata=bearer("predict"))
    assert server.json("retune", "m", "--alpha", 0.5, "--request-id", "build-7")["alpha"] == 0.5


def test_a_rate_holds_back_its_own_token_only(server):
    predict, request = server.stub("InferenceService").Predict, api().PredictRequest(model="m")
    assert predict(request, metadata=bearer("slow")).release
    assert "rate" in refused("RESOURCE_EXHAUSTED", predict, request, metadata=bearer("slow"))
    assert predict(request, metadata=bearer("predict")).release


def test_the_cli_takes_a_token_from_a_file_and_never_as_a_word(server, tmp_path):
    (tmp_path / "token").write_text("predict-secret\r\n")
    assert "the role predict" in server.error("status", "--token-file", tmp_path / "token")
    for words in (
        ["--token=noflip_abc"],
        ["--token", "noflip_abc"],
        ["--token-file", "noflip_abc"],
    ):
        complaint = server.error("status", *words, code=2)
        assert "NOFLIP_TOKEN" in complaint and "noflip_abc" not in complaint
    (tmp_path / "token").write_text("one\nx-other: two\n")
    assert "one token" in server.error("status", "--token-file", tmp_path / "token", code=2)


def test_the_cli_sends_no_token_in_the_clear_beyond_loopback(server, monkeypatch):
    # The same server, by a spelling that the CLI does not take for loopback.
    monkeypatch.setattr(server, "address", server.address.replace("127.0.0.1", "[::ffff:7f00:1]"))
    monkeypatch.setattr(server, "env", {"NOFLIP_TOKEN": "operate-secret"})
    calls = server.metric("noflip_requests_total")
    assert "in the clear" in server.error("status", code=2)
    server.env["NOFLIP_INSECURE_TOKEN"] = "no"
    assert "in the clear" in server.error("status", code=2)
    assert server.metric("noflip_requests_total") == calls
    assert server.json("status", "--insecure-token")["models"]


def test_no_secret_or_text_reaches_the_log_or_the_metrics(server, tmp_path):
    text = "confidential words"
    (tmp_path / "rows.csv").write_text(f"text,label\n{text},music\n{text} too,alarm\n")
    server.json("predict", "m", text)
    server.json("feedback", "m", text, "--label", "music")
    server.json("explain", "m", text)
    server.json("pins", "add", "m", text, "--label", "music")
    server.json("evaluate", "m", "--data", tmp_path / "rows.csv")
    server.error("train", "other", "--base", tmp_path, "--train", tmp_path / "rows.csv")
    server.error("predict", text, text)
    raw = server.channel().unary_unary("/noflip.v1.InferenceService/Predict")
    broken = api().PredictRequest(texts=[text + "?"]).SerializeToString().replace(b"?", b"\xff")
    refused("INVALID_ARGUMENT", raw, broken, metadata=bearer("predict"))
    refused("UNAUTHENTICATED", raw, broken, metadata=bearer("wrong"))
    refused("UNIMPLEMENTED", server.channel().unary_unary("/a/b"), broken, metadata=bearer("admin"))

    assert "evaluate m" in server.log.read_text()
    for shown in (server.log.read_text(), server.metrics_page()):
        assert "confidential" not in shown and "secret" not in shown
    for file in server.data.rglob("*"):
        assert file.is_dir() or b"-secret" not in file.read_bytes()


def test_tokens_are_made_rotated_and_revoked_without_a_restart(start, tmp_path):
    access = tmp_path / "access"
    add = ["tokens", "add", 'night "shift"', "--role", "admin", "--access", access]
    first = run_server(*add).stdout.strip()
    assert re.fullmatch("noflip_[0-9a-f]{64}", first) and first not in access.read_text()
    server = start(env={"NOFLIP_ACCESS": str(access)})
    assert "NOFLIP_TOKEN" in server.error("status")

    def works(token):
        server.env["NOFLIP_TOKEN"] = token
        return server.run("status").returncode == 0

    access.write_text(access.read_text().rstrip())
    second = run_server(*add).stdout.strip()
    wait_for(lambda: works(second))
    assert server.json("release", "m", "--alpha", 0.3)["caller"] == 'night "shift"'
    assert works(first)

    kept = access.read_text().splitlines()[1]
    access.write_text(f"{kept}\n{first}\n")
    wait_for(lambda: server.metric("noflip_credentials_current") == 0)
    assert not works(first) and not works(second) and "line 2" in server.log.read_text()
    for words in (["models", "delete", "m"], ["feedback", "m", "hi", "--label", "music"]):
        assert "only predictions go on" in server.error(*words)
    assert server.json("predict", "m", "hi")["release"] == "r2"
    access.write_text(f"\ufeff# Saved on Windows.\r\n\r\n{kept} # The new one.\r\n")
    wait_for(lambda: server.metric("noflip_credentials_current") == 1)
    assert not works(first) and works(second)
    server.json("models", "set", "m", "--max-nfr", 0.5)
    assert "UpdateModel by" in server.log.read_text()
    assert first not in server.log.read_text()


def test_a_wrong_access_file_stops_the_start(tmp_path):
    access = tmp_path / "access"
    for wrong, cause in [
        (line("a", "root"), "a role is"),
        (line("a", "predict", "models=m"), "the keys are"),
        (line("a", "predict", "role=admin"), "twice"),
        (line("a", "operate", "deny=feedback"), "only with the role predict"),
        (line("a", "predict", "rate=nan"), "a rate is"),
        (line("good", "admin"), "the same token"),
        ("name=a role=admin sha256=noflip_pasted", "never the token"),
        ("name=a role=admin", "either sha256 or certificate"),
        ('role=admin certificate=a name="a', "not closed"),
    ]:
        access.write_text(line("good", "predict") + wrong)
        said = run_server("--data", tmp_path / "data", "--access", access, *FREE, code=1).stderr
        assert "line 2" in said and cause in said and "pasted" not in said
    start = ["--data", tmp_path / "data", *FREE]
    assert "absent" in run_server(*start, env={"NOFLIP_ACCESS": "absent"}, code=1).stderr
    assert "empty" in run_server(*start, "--access", "", code=2).stderr
    assert not (tmp_path / "data").exists()


def test_listening_beyond_loopback_takes_tls_and_authentication_or_a_flag(tmp_path):
    """The files are missing, so a server that gets past the check ends before it listens."""
    (tmp_path / "file").touch()
    absent = tmp_path / "absent"
    tls = ["--tls-cert", absent, "--tls-key", absent]
    wide = ["--listen", "0.0.0.0:0", "--metrics", "127.0.0.1:0"]
    wide_metrics = ["--listen", "127.0.0.1:0", "--metrics", "0.0.0.0:0"]

    def said(*flags, code, env=None):
        return run_server("--data", tmp_path / "file" / "data", *flags, code=code, env=env).stderr

    assert "--insecure" in said(*wide, code=2, env={"NOFLIP_INSECURE": "0"})
    assert "--access" in said(*wide, *tls, code=2)
    assert "in the clear" in said(*wide, "--access", absent, code=2)
    assert "--insecure-metrics" in said(*wide_metrics, code=2)
    assert "--tls-cert" in said(*FREE, "--tls-client-ca", absent, code=2)
    assert "absent" in said(*wide, *tls, "--access", absent, code=1)
    assert "absent" in said(*wide, *tls, "--tls-client-ca", absent, code=1)
    assert "folder" in said(*wide, code=1, env={"NOFLIP_INSECURE": "1"})
    assert "folder" in said(*wide_metrics, "--insecure-metrics", code=1)
