"""How the Python package finds its server, and proves who calls."""

import subprocess
import sys
from pathlib import Path

import noflip
import pytest
from support.server import run_server


def certificate(folder, name):
    """Makes a self-signed certificate for NAME.test, and returns its file and its key's."""
    files = folder / f"{name}.crt", folder / f"{name}.key"
    words = f"req -x509 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN={name}"
    words += f" -addext subjectAltName=DNS:{name}.test"
    openssl = Path(sys.executable).parent / "openssl"
    command = [openssl, *words.split(), "-out", files[0], "-keyout", files[1]]
    subprocess.run(command, check=True, capture_output=True)
    return files


def test_the_clis_variables_reach_a_server_with_mutual_tls_and_tokens(start, tmp_path, monkeypatch):
    (ours, our_key), (theirs, their_key) = (certificate(tmp_path, n) for n in ("bot", "server"))
    access = ["--access", tmp_path / "access"]
    token = run_server("tokens", "add", "ci", "--role", "operate", *access).stdout
    (tmp_path / "token").write_text(token)
    server = start("--tls-cert", theirs, "--tls-key", their_key, "--tls-client-ca", ours, *access)
    variables = {
        "SERVER": server.address,
        "TLS_CA": theirs,
        "TLS_SERVER_NAME": "server.test",
        "CLIENT_CERT": ours,
        "CLIENT_KEY": our_key,
        "TOKEN_FILE": tmp_path / "token",
        "TOKEN": "the-file-wins",
    }
    for name, value in variables.items():
        monkeypatch.setenv(f"NOFLIP_{name}", str(value))

    assert noflip.Client().release("m").caller == "ci"
    with pytest.raises(noflip.AccessError, match="role") as denied:
        noflip.Client().models.delete("m")
    assert denied.value.code == "PERMISSION_DENIED"
    with pytest.raises(noflip.AccessError, match="NOFLIP_TOKEN"):
        noflip.Client(token="wrong").status("m")
    plain = dict.fromkeys(["tls_ca", "tls_server_name", "client_cert", "client_key"], "")
    for mistake, way_out in [
        ({"tls_server_name": "other.test"}, "tls_server_name"),
        ({"tls_ca": ours}, "as tls_ca"),
        (plain, "tls=True"),
    ]:
        with pytest.raises(noflip.UnavailableError, match=way_out):
            noflip.Client(retry_for=0, **mistake).status("m")


def test_a_stopped_server_is_reported_with_a_way_out(pending):
    pending.stop()
    with pytest.raises(noflip.UnavailableError, match=f"no server answers at {pending.address}"):
        noflip.Client(pending.address, retry_for=0.2).status("m")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"server": "http://127.0.0.1:8470"}, "must be HOST:PORT"),
        ({"server": "noflip.invalid:8470", "token": "secret"}, "in the clear"),
        ({"token": "a secret"}, "one word"),
        ({"token_file": "secret"}, "cannot read the file token_file"),
        ({"tls_ca": __file__}, "holds no"),
        ({"timeout": 0}, "timeout must be above 0"),
    ],
)
def test_a_wrong_setting_is_refused_before_any_call_and_shows_no_secret(settings, cause):
    with pytest.raises(noflip.InvalidArgumentError, match=cause) as refusal:
        noflip.Client(**settings)
    assert "secret" not in str(refusal.value)
