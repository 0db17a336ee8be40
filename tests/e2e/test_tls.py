"""TLS and mutual TLS, with the CLI and with standard gRPC clients."""

import shutil
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from programs import api, python_package
from support.http_calls import call, send
from support.needs import BUILD, ROOT
from support.server import refused, run_server, wait_for

CERTIFICATES = {  # Each with its authority, its subject and its other name.
    "ca": (None, "/CN=ours", None),
    "other-ca": (None, "/CN=theirs", None),
    "server": ("ca", "/CN=server", "IP:127.0.0.1,DNS:noflip.test"),
    "next-server": ("other-ca", "/CN=server", "IP:127.0.0.1"),
    "bot": ("ca", "/CN=Build Bot", None),
    "shop": ("ca", "/O=shop", "URI:spiffe://test/shop"),
    "middle": ("ca", "/CN=middle", None),
    "chained-server": ("middle", "/CN=server", "IP:127.0.0.1"),
    "stranger": ("other-ca", "/CN=Build Bot", None),
}


def openssl():
    return Path((BUILD / ".environment").read_text().strip()) / "bin" / "openssl"


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """A folder with NAME.crt and NAME.key for each of CERTIFICATES."""
    folder = tmp_path_factory.mktemp("pem")
    for name, (authority, subject, other_name) in CERTIFICATES.items():
        words = f"req -x509 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout {name}.key"
        words += f" -out {name}.crt"
        if authority:
            words += f" -CA {authority}.crt -CAkey {authority}.key"
            words += f" -addext basicConstraints=CA:{'TRUE' if name == 'middle' else 'FALSE'}"
        if other_name:
            words += f" -addext subjectAltName={other_name}"
        command = [openssl(), *words.split(), "-subj", subject]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder


def serving(pem):
    return ["--tls-cert", pem / "server.crt", "--tls-key", pem / "server.key"]


def calling(pem, name):
    own = ["--client-cert", pem / f"{name}.crt", "--client-key", pem / f"{name}.key"]
    return ["--tls-ca", pem / "ca.crt", *own]


def token_for(role, access):
    return run_server("tokens", "add", "ci", "--role", role, "--access", access).stdout.strip()


def test_the_example_pipeline_runs_over_tls_with_a_token(start, pem, world, tmp_path):
    token = token_for("operate", tmp_path / "access")
    server = start(*serving(pem), "--access", tmp_path / "access", env={"NOFLIP_TOKEN": token})
    trust = ["--tls-ca", pem / "ca.crt"]
    words = ["m", "--server", server.address, "--run-id", "1", "--max-nfr", "1", *trust]
    words += ["--train", world.new_train, "--dev", world.new_dev, "--test", world.test]
    env = {"PYTHONPATH": python_package(), "NOFLIP_TOKEN": token}
    subprocess.run([sys.executable, ROOT / "examples" / "pipeline.py", *words], env=env, check=True)

    assert server.json("history", "m", *trust)["releases"][0]["caller"] == "ci"
    assert server.json("status", *trust, "--tls-server-name", "noflip.test")["models"]
    suggested = server.run("retune", "m", "--alpha", 0.99, *trust).stdout
    assert f"--tls-ca {pem / 'ca.crt'} rollback m" in suggested and token not in suggested


def test_a_certificate_names_its_caller_and_the_cli_explains_a_failed_handshake(start, pem):
    server = start(*serving(pem), "--tls-client-ca", pem / "ca.crt")
    assert server.json("predict", "m", "hi", *calling(pem, "bot"))["release"] == "r1"
    for holder, name in (("bot", "Build Bot"), ("shop", "spiffe://test/shop")):
        said = server.error("release", "m", "--caller", "other", *calling(pem, holder))
        assert f'"{name}" has the role predict' in said
    assert run_server("health", "--metrics", server.metrics_address).stdout == "serving\n"

    bot = calling(pem, "bot")
    cases = [
        ([], "pass --tls"),
        (["--tls-ca", pem / "other-ca.crt", *bot[2:]], "--tls-ca"),
        ([*bot, "--tls-server-name", "other.test"], "--tls-server-name"),
        (bot[:2], "--client-cert"),
        (calling(pem, "stranger"), "--client-cert"),
        ([*bot[:-1], pem / "shop.key"], "not the key"),
        (["--tls-ca", pem / "ca.key"], "no certificate"),
    ]
    with ThreadPoolExecutor(len(cases)) as pool:
        complaints = list(pool.map(lambda case: server.error("status", *case[0]), cases))
    for complaint, (_, way_out) in zip(complaints, cases, strict=True):
        assert way_out in complaint and complaint.count("\n") == 1


def test_the_access_file_gives_certificates_their_roles(start, pem, tmp_path):
    access = tmp_path / "access"
    access.write_text("name=shop role=predict certificate=spiffe://test/shop\n")
    (tmp_path / "token").write_text(token_for("operate", access))
    server = start(*serving(pem), "--tls-client-ca", pem / "ca.crt", "--access", access)
    assert server.json("predict", "m", "hi", *calling(pem, "shop"))["predictions"]
    assert '"shop" has the role predict' in server.error("status", *calling(pem, "shop"))
    assert '"Build Bot"' in server.error("predict", "m", "hi", *calling(pem, "bot"))
    with_token = [*calling(pem, "bot"), "--token-file", tmp_path / "token"]
    assert server.json("release", "m", "--alpha", 0.3, *with_token)["caller"] == "ci"
    server.env["NOFLIP_TOKEN"] = "revoked"
    assert "does not know" in server.error("predict", "m", "hi", *calling(pem, "shop"))


def test_a_refused_change_of_authorities_stops_all_but_predictions(start, pem, tmp_path):
    access, authorities = tmp_path / "access", tmp_path / "authorities.crt"
    access.write_text('name=ci role=admin certificate="Build Bot"\n')
    shutil.copy(pem / "ca.crt", authorities)
    server = start(*serving(pem), "--tls-client-ca", authorities, "--access", access)
    assert server.json("status", *calling(pem, "bot"))["models"]
    authorities.write_text((pem / "other-ca.crt").read_text()[:-40])
    wait_for(lambda: server.metric("noflip_credentials_current") == 0)
    assert "only predictions go on" in server.error("status", *calling(pem, "bot"))
    assert server.json("predict", "m", "hi", *calling(pem, "bot"))["predictions"]


def test_a_certificate_that_nobody_checked_grants_nothing(start, pem, tmp_path):
    (tmp_path / "access").write_text('name=bot role=admin certificate="Build Bot"\n')
    server = start(*serving(pem), "--access", tmp_path / "access")
    assert "needs a token" in server.error("status", *calling(pem, "stranger"))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("-newkey rsa:1024", "too weak"),
        ("-newkey ed25519 -not_before 20200101000000Z -not_after 20210101000000Z", "has expired"),
    ],
)
def test_a_certificate_that_would_fail_every_handshake_is_refused(tmp_path, words, cause):
    words = f"req -x509 -noenc -subj /CN=server -keyout server.key -out server.crt {words}"
    subprocess.run([openssl(), *words.split()], cwd=tmp_path, check=True, capture_output=True)
    free = ["--data", tmp_path / "data", "--listen", "127.0.0.1:0", "--metrics", "127.0.0.1:0"]
    assert cause in run_server(*free, *serving(tmp_path), code=1).stderr


def test_a_certificate_is_renewed_without_a_restart(start, pem, tmp_path):
    own = shutil.copytree(pem, tmp_path / "pem")
    server = start(*serving(own))
    request = api().PredictRequest(model="m")

    def connect(authority):
        trust = grpc.ssl_channel_credentials((pem / f"{authority}.crt").read_bytes())
        return server.stub("InferenceService", trust).Predict

    shutil.copy(pem / "next-server.key", own / "server.key")
    wait_for(lambda: server.metric("noflip_credentials_current") == 0)
    connected_before = connect("ca")
    assert connected_before(request).release == "r1"
    free = ["--data", tmp_path / "other", "--listen", "127.0.0.1:0", "--metrics", "127.0.0.1:0"]
    assert "server.key: it is not the key" in run_server(*free, *serving(own), code=1).stderr

    shutil.copy(pem / "next-server.crt", own / "server.crt")
    wait_for(lambda: server.metric("noflip_credentials_current") == 1)
    assert connect("other-ca")(request).release == connected_before(request).release == "r1"
    refused("UNAVAILABLE", connect("ca"), request)
    assert (pem / "server.key").read_text().splitlines()[1] not in server.log.read_text()


def https(pem, authority, holder=None):
    context = ssl.create_default_context(cafile=pem / f"{authority}.crt")
    if holder:
        context.load_cert_chain(pem / f"{holder}.crt", pem / f"{holder}.key")
    return context


def gets_through(server, context):
    try:
        return send(server.http_address, "GET", "/v2/health/live", tls=context).status == 200
    except OSError:
        return False


def test_the_http_port_has_the_same_certificates_and_follows_their_changes(start, pem, tmp_path):
    chain, key, trusted, access = (tmp_path / name for name in ("crt", "key", "ca", "access"))
    chain.write_text((pem / "chained-server.crt").read_text() + (pem / "middle.crt").read_text())
    shutil.copy(pem / "chained-server.key", key)
    shutil.copy(pem / "ca.crt", trusted)
    access.write_text(
        'name=ci role=operate certificate="CN=Build Bot"\n'
        "name=shop role=predict certificate=spiffe://test/shop\n"
    )
    server = start(
        "--tls-cert", chain, "--tls-key", key, "--tls-client-ca", trusted, "--access", access
    )
    release = ("POST", "/v1/models/m:createRelease", {})
    assert call(server, *release, tls=https(pem, "ca", "bot"))["caller"] == "ci"
    refusal = send(server.http_address, *release, tls=https(pem, "ca", "shop")).error(403)
    assert '"shop" has the role predict' in refusal["message"]
    for context in (None, https(pem, "ca"), https(pem, "ca", "stranger")):
        assert not gets_through(server, context)

    shutil.copy(pem / "next-server.crt", chain)
    shutil.copy(pem / "next-server.key", key)
    shutil.copy(pem / "other-ca.crt", trusted)
    wait_for(lambda: gets_through(server, https(pem, "other-ca", "stranger")))
    assert not gets_through(server, https(pem, "other-ca", "bot"))
