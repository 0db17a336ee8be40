"""Who may use the HTTP ports, and what keeps them reachable."""

import contextlib
import json
import socket

import pytest
from support.http_calls import JSON, call, send
from support.server import run_server, wait_for

RETUNE = "/v1/models/m:retune"


def connect(address):
    host, port = address.split(":")
    return socket.create_connection((host, int(port)), timeout=30)


def test_tokens_roles_and_rates_hold_as_over_grpc(start, tmp_path):
    def bearer(name, role, *more):
        words = ["tokens", "add", name, "--role", role, *more, "--access", tmp_path / "access"]
        return {"Authorization": "Bearer " + run_server(*words).stdout.strip()}

    shop, on_call = bearer("shop", "predict", "--rate", 0.001), bearer("on-call", "operate")
    server = start("--access", tmp_path / "access")
    address, release = server.http_address, "/v1/models/m:createRelease"

    nobody = send(address, "POST", release, {})
    assert nobody.error(401) and nobody.headers["WWW-Authenticate"] == "Bearer"
    assert send(address, "GET", "/v2/models/m").status == 401
    assert "role operate" in send(address, "POST", release, {}, shop).error(403)["message"]
    assert send(address, "DELETE", "/v1/models/m", None, on_call).error(403)
    statuses = [send(address, "POST", "/v1/models/m:predict", {}, shop).status for _ in range(2)]
    assert statuses == [200, 429]
    named = on_call | {"Host": "noflip.example.org", "Noflip-Caller": "other"}
    assert call(server, "POST", release, {}, headers=named)["caller"] == "on-call"
    assert server.metric("noflip_requests_total", code="UNAUTHENTICATED") == 2
    assert [send(address, "GET", path).status for path in ("/", "/openapi.json")] == [200, 200]

    with connect(address) as unsent:  # The refusal does not wait for the body.
        unsent.sendall(f"POST {release} HTTP/1.1\r\nContent-Length: 9999999\r\n\r\n".encode())
        assert unsent.recv(12) == b"HTTP/1.1 401"


def test_another_web_page_cannot_use_a_browser_to_call_a_server_without_tokens(released):
    address, body = released.http_address, json.dumps({"alpha": 0.9})
    port = address.split(":")[1]
    rebound = {"Host": f"pages.example:{port}", "Origin": f"http://pages.example:{port}"}
    for headers, status in [
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
        ({"Content-Type": "multipart/form-data; boundary=application/json"}, 415),
        (JSON | {"Origin": "http://pages.example"}, 403),
        (JSON | {"Origin": "http://127.0.0.1:1"}, 403),
        (JSON | {"Origin": "null"}, 403),
        (JSON | {"Sec-Fetch-Site": "same-site"}, 403),
        (JSON | rebound, 403),
        (JSON | {"Host": "localhost.pages.example"}, 403),
        (JSON | {"Host": "printer.local"}, 403),
    ]:
        assert send(address, "POST", RETUNE, body, headers).error(status), headers
    assert send(address, "GET", "/v1/models", None, rebound).error(403)
    assert send(released.metrics_address, "GET", "/metrics", None, rebound).status == 403
    infer = send(address, "POST", "/v2/models/m/infer", b"{}", {"Origin": "http://pages.example"})
    assert infer.status == 403
    asking = {"Origin": "http://pages.example", "Access-Control-Request-Method": "POST"}
    assert (
        "Access-Control-Allow-Origin" not in send(address, "OPTIONS", RETUNE, None, asking).headers
    )
    assert call(released, "GET", "/v1/models/m")["release"] == "r2"

    linked = send(address, "GET", "/", None, {"Sec-Fetch-Site": "cross-site"})
    assert (
        linked.status == 200
        and "frame-ancestors 'none'" in linked.headers["Content-Security-Policy"]
    )
    for own in (address, f"localhost:{port}", f"[::1]:{port}"):
        call(
            released,
            "POST",
            RETUNE,
            {"alpha": 0.9},
            headers={"Host": own, "Origin": f"http://{own}"},
        )


def test_idle_and_stalled_connections_hold_up_no_other(released):
    with contextlib.ExitStack() as held:
        for address in (released.metrics_address, released.http_address):
            for count in range(100):
                connection = held.enter_context(connect(address))
                connection.sendall(b"GET /met" if count % 2 else b"")
        assert run_server("health", "--metrics", released.metrics_address).stdout == "serving\n"
        assert released.metric("noflip_model_up") == 1
        assert call(released, "POST", RETUNE, {"alpha": 0.9})["id"] == "r3"
        assert released.stop() == 0


def test_a_call_that_is_running_at_a_stop_gets_its_answer(released):
    body = json.dumps({"texts": ["wake me"]}).encode()
    head = "POST /v1/models/m:predict HTTP/1.1\r\nContent-Type: application/json\r\n"
    with connect(released.http_address) as connection:
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode())
        wait_for(lambda: released.metric("noflip_requests_in_flight", lane="predict"))
        released.process.terminate()
        wait_for(lambda: "stopping" in released.log.read_text())
        connection.sendall(body)
        assert connection.recv(12) == b"HTTP/1.1 200"
    assert released.process.wait(timeout=60) == 0


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_port_that_was_asked_for_must_be_free(pending, tmp_path, host):
    free = ["--data", tmp_path / "other", "--listen", "127.0.0.1:0", "--metrics", "127.0.0.1:0"]
    taken = pending.http_address.replace("127.0.0.1", host)
    assert "--http" in run_server(*free, "--http", taken, code=1).stderr
    assert "--http" in run_server(*free, env={"NOFLIP_HTTP": taken}, code=1).stderr
    assert "anyone who can reach" in run_server(*free, "--http", "0.0.0.0:0", code=2).stderr
